# TF Serving with this project's configs. The model is mounted, so new versions need no new image:
#
#   docker build -t tfnli-serving export
#   docker run --rm -p 127.0.0.1:8501:8501 -v "$PWD/exports/nli:/models/nli:ro" tfnli-serving
#
# 2.19 is the oldest release that exports are checked against.
ARG SERVING_VERSION=2.19.0
FROM tensorflow/serving:${SERVING_VERSION}

COPY models.config batching.config /etc/tfnli/
RUN chmod -R a+rX /etc/tfnli
USER nobody

# gRPC and REST.
EXPOSE 8500 8501

# The server itself is process 1, without the base image's shell script around it.
ENTRYPOINT ["tensorflow_model_server", \
    "--port=8500", \
    "--rest_api_port=8501", \
    "--model_config_file=/etc/tfnli/models.config", \
    "--enable_batching=true", \
    "--batching_parameters_file=/etc/tfnli/batching.config"]
