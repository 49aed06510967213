# TF Serving with this project's configs. The model is mounted, so new versions need no new image:
#
#   docker build -t tfnli-serving export
#   docker run --rm -p 127.0.0.1:8501:8501 -v "$PWD/exports/nli:/models/nli:ro" tfnli-serving
#
# 2.19 is the oldest release that exports are checked against.
ARG SERVING_VERSION=2.19.0
FROM tensorflow/serving:${SERVING_VERSION}

RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
COPY models.config batching.config /etc/tfnli/
RUN chmod -R a+rX /etc/tfnli
USER nobody

# gRPC and REST.
EXPOSE 8500 8501

# The server has no handler for SIGTERM, and Linux drops such a signal for process 1. So tini is
# process 1, and passes it on. Arguments of `docker run` after the image's name go to the server.
ENTRYPOINT ["tini", "--", "tensorflow_model_server", \
    "--port=8500", \
    "--rest_api_port=8501", \
    "--model_config_file=/etc/tfnli/models.config", \
    "--enable_batching=true", \
    "--batching_parameters_file=/etc/tfnli/batching.config"]
