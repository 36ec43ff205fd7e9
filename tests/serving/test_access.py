import pytest

FORM = {"text": "新情", "language": "zh-CN"}
PREDICT = "/v1/models/corrector/predict"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8081", 200),
        ("LOCALHOST.", 200),
        ("[::1]:8081", 200),
        ("192.0.2.7", 200),
        ("proof.example:443", 200),
        ("rebound.example:8081", 403),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example", 403),
        ("", 403),
    ],
)
def test_host(serving, host, status):
    client = serving(hosts={"proof.example"})
    response = client.post("/v2/check", data=FORM, headers={"Host": host, "Origin": f"http://{host}"})
    assert response.status_code == status


@pytest.mark.parametrize(
    "origin",
    [
        "chrome-extension://oldceeleldhonbafppcapldpdifcinji",
        "moz-extension://3f1c2a9e-77aa-4b0e-9c55-0d6d1f0e8a11",
        "app://obsidian.md",
        "https://wiki.example",
    ],
)
def test_installed_clients_and_named_sites_can_read_the_answer(serving, origin):
    client = serving(origins={"https://wiki.example"}, api_key="sesame")
    preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    assert client.options("/v2/check", headers={"Origin": origin, **preflight}).status_code == 200
    for key, status in ("sesame", 200), ("wrong", 401):
        response = client.post("/v2/check", data={**FORM, "apiKey": key}, headers={"Origin": origin})
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (status, origin)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "app://obsidian.md.site.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_web_site_reaches_no_model(client, model, headers):
    for response in (
        client.post("/v2/check", data=FORM, headers=headers),
        client.get("/v2/check", params=FORM, headers=headers),
        client.post(PREDICT, json={"inputs": ["好"]}, headers=headers),
    ):
        assert response.status_code == 403
        assert "Access-Control-Allow-Origin" not in response.headers
    assert not model.calls


def test_a_link_from_another_site_opens_the_page(client):
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


@pytest.mark.parametrize(("key", "status"), [("sesame", 200), ("sesam", 401), ("", 401), ("%E9%92%A5", 401)])
def test_each_way_to_send_the_key(serving, key, status):
    client = serving(api_key="sesame")
    bearer = {"Authorization": f"Bearer {key}".strip()}
    responses = [
        client.post(PREDICT, json={"inputs": ["好"]}, headers=bearer),
        client.get("/metrics", headers=bearer),
        client.post("/v2/check", data={**FORM, "username": "any", "apiKey": key}),
        client.get("/v2/check", params={**FORM, "apiKey": key}),
        client.post(f"/key/{key}/v2/check", data=FORM),
    ]
    assert [response.status_code for response in responses] == [status] * 5


def test_only_these_routes_are_open_without_the_key(serving):
    client = serving(api_key="sesame")
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert {path for method, path in routes if client.request(method, path).status_code != 401} == {
        "/health",
        "/v2/languages",
    }
    assert client.get("/page/%2e%2e/app.py").status_code == 404
