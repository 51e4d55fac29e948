FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/decisis \
    && /opt/decisis/bin/pip install --no-cache-dir --constraint constraints.txt '.[aws,monitor,tracing,schema-registry]' typst

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home decisis \
    && install --directory --owner decisis --group decisis --mode 700 /var/lib/decisis
COPY --from=build /opt/decisis /opt/decisis
ENV PATH=/opt/decisis/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    DECISIS_HOME=/var/lib/decisis
USER 10001
WORKDIR /home/decisis
ENTRYPOINT ["decisis"]
CMD ["run"]
