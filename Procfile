web: council serve --http
