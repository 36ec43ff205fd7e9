from functools import partial

import numpy as np
import openai
import pytest
from embedders import Characters, Overlap
from limits import capped

import wenmai
from wenmai.serving.tables import ServedTable

TEXTS = ["怎么修改密码", "如何申请退款😀"]


@pytest.fixture
def embedder():
    return Characters()


@pytest.fixture
def api(serving, embedder):
    http = serving(embedder, Overlap(), api_key="sesame")
    with openai.OpenAI(
        base_url=f"{http.base_url}/v1",
        api_key="sesame",
        max_retries=0,
        http_client=openai.DefaultHttpxClient(trust_env=False, verify=False),
    ) as client:
        yield client


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}, {"dimensions": 251, "user": "a"}])
def test_openai_s_client_gets_the_model_s_vectors(api, embedder, options):
    answer = api.embeddings.create(model="characters", input=TEXTS, **options)
    assert np.array_equal([one.embedding for one in answer.data], embedder.embed(TEXTS))
    assert [(one.object, one.index) for one in answer.data] == [("embedding", 0), ("embedding", 1)]
    assert (answer.object, answer.model, answer.usage.total_tokens) == ("list", "characters", 13)


def test_one_string_in_base64(api, embedder):
    (one,) = api.embeddings.create(model="characters", input=TEXTS[0], encoding_format="base64").data
    assert isinstance(one.embedding, str) and len(one.embedding) == 4 * -(-4 * embedder.width // 3)


def test_openai_s_client_lists_the_models(api):
    assert [model.id for model in api.models.list()] == ["corrector", "characters", "overlap"]
    assert api.models.retrieve("characters").object == "model"
    with pytest.raises(openai.NotFoundError):
        api.models.retrieve("other")


@capped(300, 10)
def test_refusals_have_openai_s_shape(api):
    for options, status, field, words in [
        ({"model": "overlap"}, 404, "model", "Use one of: characters"),
        ({"input": []}, 400, "input", "from 1 to 2,048"),
        ({"input": ["好"] * 2_049}, 400, "input", "from 1 to 2,048"),
        ({"input": ["好", ""]}, 400, "input", "none empty"),
        ({"input": None}, 400, "input", "must be a string"),
        ({"input": [[1, 2]]}, 400, "input", "token ids"),
        ({"input": "a" * 2_000_001}, 413, None, "in parts"),
        ({"dimensions": 8}, 400, "dimensions", "251 dimensions"),
        ({"encoding_format": "hex"}, 400, None, "encoding_format"),
    ]:
        with pytest.raises(openai.APIStatusError, match=words) as caught:
            api.embeddings.create(**{"model": "characters", "input": "好"} | options)
        error = caught.value
        assert (error.status_code, error.type, error.param) == (status, "invalid_request_error", field)
    with pytest.raises(openai.AuthenticationError) as caught:
        api.with_options(api_key="wrong").embeddings.create(model="characters", input="好")
    assert caught.value.code == "invalid_api_key"


@pytest.fixture
def faq(tmp_path):
    (tmp_path / "常见问题.tsv").write_text(
        "问题\t答案\n怎么修改密码\t去设置\n如何申请退款\t去订单\n", "utf-8"
    )
    return tmp_path / "常见问题.tsv"


@pytest.fixture
def searching(serving, embedder, faq):
    return serving(embedder, tables=[ServedTable(faq, partial(wenmai.index, embedder, cache=False))])


def test_a_table_is_searched_and_follows_its_file(searching, faq):
    def answers(*queries):
        results = searching.post("/v1/tables/常见问题/search", json={"queries": queries, "top": 1}).json()
        return [[(hit["row"], hit["fields"]["答案"]) for hit in hits] for hits in results["results"]]

    listed = [{"name": "常见问题", "rows": 2, "column": "问题", "model": "characters"}]
    assert searching.get("/v1/tables").json() == {"tables": listed}
    assert answers("退款", "密码", "退款") == [[(3, "去订单")], [(2, "去设置")], [(3, "去订单")]]
    faq.write_text("问题\t答案\n退款多久到账\t三天\n", "utf-8")
    assert answers("退款") == [[(2, "三天")]]
    faq.unlink()
    assert answers("退款") == [[(2, "三天")]]


@capped(300, 10)
def test_only_served_tables_and_bounded_queries_are_taken(searching, faq):
    def status(name, **body):
        return searching.post(f"/v1/tables/{name}/search", json={"queries": ["好"]} | body).status_code

    assert status(faq.name) == 404 and status(str(faq).replace("/", "%2F")) == 404
    assert [status(faq.stem, **body) for body in ({"top": 101}, {"queries": [" "]})] == [422, 422]
    assert status(faq.stem, queries=["好"] * 101) == 422 and status(faq.stem, queries=["好" * 2_001]) == 413


def test_tables_need_the_key(serving):
    client = serving(api_key="sesame")
    assert client.get("/v1/tables").status_code == client.post("/v1/tables/a/search").status_code == 401
