import pytest
from google.protobuf import text_format

from tests.serving.servers import CONFIGS
from tfnli.serving.names import MODEL_NAME


@pytest.mark.external
def test_tf_servings_own_protos_read_the_model_config():
    protos = pytest.importorskip(
        "tensorflow_serving.config.model_server_config_pb2",
        reason="needs `pip install --no-deps tensorflow-serving-api`",
    )
    config = text_format.Parse((CONFIGS / "models.config").read_text(), protos.ModelServerConfig())
    assert [model.name for model in config.model_config_list.config] == [MODEL_NAME]
