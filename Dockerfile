FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY requirements/dev.txt /source/pins.txt
COPY src /source/src
RUN python -m venv /opt/brake \
    && /opt/brake/bin/pip install --no-cache-dir --constraint /source/pins.txt "/source[aws,postgres]"

FROM python:3.12-slim
COPY --from=build /opt/brake /opt/brake
RUN useradd --uid 10001 brake && install -d -o brake -m 700 /var/lib/brake
ENV PATH=/opt/brake/bin:$PATH BRAKE_HOME=/var/lib/brake
USER brake
VOLUME /var/lib/brake
EXPOSE 8080 8081
HEALTHCHECK --interval=10s --timeout=6s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8081/readyz')"]
ENTRYPOINT ["brake"]
CMD ["start", "--host", "0.0.0.0", "--log-format", "json"]
