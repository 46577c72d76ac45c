web: council serve --http
worker: council worker
