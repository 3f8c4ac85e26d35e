"""The real Open Inference clients, at their defaults. They run from an environment of their own."""

import asyncio

import numpy as np
import pytest

from tests.servers import TINY, Server, train

pytestmark = pytest.mark.outside

COLUMN = np.array([[0.0], [1.0]], np.float32)
WORDS = np.array(["a", "b"], object)
EXPECTED = [[0.75, 0.25], [0.25, 0.75]]
INPUTS = [("numbers", "input-0", COLUMN, "FP32"), ("words", "x", WORDS, "BYTES")]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("clients")) as server:
        train(server.client, "numbers", TINY | {"y": [int(label == "yes") for label in TINY["y"]]})
        train(server.client, "words", TINY | {"x": ["ab"[x] for x in TINY["x"]]})
        yield server


@pytest.mark.parametrize(("model", "name", "array", "datatype"), INPUTS)
def test_tritonclient(served, model, name, array, datatype):
    import tritonclient.http as triton

    with triton.InferenceServerClient(served.url.removeprefix("http://")) as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(model, "1")
        assert not client.is_model_ready("absent")
        assert client.get_server_metadata()["name"] == "oddsmith"
        assert client.get_model_metadata(model)["inputs"][0]["name"] == "x"
        inputs = [triton.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array)]
        assert client.infer(model, inputs).as_numpy("predict").tolist() == ([0, 1] if name != "x" else ["no", "yes"])
        result = client.infer(model, inputs, "1", [triton.InferRequestedOutput("predict_proba")])
        np.testing.assert_allclose(result.as_numpy("predict_proba"), EXPECTED)
        with pytest.raises(triton.InferenceServerException, match="There is no model 'absent'"):
            client.infer("absent", inputs)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("model", "name", "array", "datatype"), INPUTS)
def test_kserve(served, model, name, array, datatype, binary):
    from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
    from kserve.protocol.infer_type import RequestedOutput

    async def talk():
        client = InferenceRESTClient(RESTConfig(protocol="v2"))
        try:
            assert await client.is_server_live(served.url) and await client.is_server_ready(served.url)
            assert await client.is_model_ready(served.url, model)
            tensor = InferInput(name, list(array.shape), datatype)
            tensor.set_data_from_numpy(array, binary_data=binary)
            plain = InferRequest(model, [tensor])
            asking = InferRequest(model, [tensor], request_outputs=[RequestedOutput("predict_proba")])
            return [(await client.infer(served.url, each, model_name=model)).outputs[0] for each in (plain, asking)]
        finally:
            await client.close()

    labels, shares = asyncio.run(talk())
    assert labels.as_numpy().tolist() == ([0, 1] if name != "x" else ["no", "yes"])
    np.testing.assert_allclose(shares.as_numpy(), EXPECTED)
