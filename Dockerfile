FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/council \
 && /opt/council/bin/pip install --no-cache-dir --requirement requirements.txt

FROM python:3.11-slim
# git says which of a repository's files a folder serves.
RUN apt-get update && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home council && install -d -o council /data
COPY --from=build /opt/council /opt/council
# Without DATABASE_URL, SQLite goes under /data.
ENV PATH=/opt/council/bin:$PATH XDG_DATA_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
# Mount a council.toml here.
WORKDIR /home/council
USER 10001
EXPOSE 3000
CMD ["council", "serve"]
