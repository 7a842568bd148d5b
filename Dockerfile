# A worker. See docs/workers.md.
FROM python:3.11-slim
COPY pyproject.toml README.md LICENSE /src/
COPY magallanes /src/magallanes
RUN pip install --no-cache-dir '/src[pdf]' && useradd --create-home magallanes
USER magallanes
WORKDIR /home/magallanes
ENTRYPOINT ["magallanes"]
CMD ["worker"]
