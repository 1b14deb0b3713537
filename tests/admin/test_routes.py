"""How a path finds its route."""


def test_a_path_is_matched_as_people_type_it(api):
    assert api.send("GET", "/v1/status/").status == 200
    assert api.send("PUT", "/v1/caps/agent%3Aa", {"day": {"hard": 1}}).status == 200
    for scope in ("%7Bscope%7D", "a%2Fb", "%ff"):
        assert api.send("DELETE", f"/v1/caps/{scope}").outcome == (400, "invalid_input")
    wrong = api.send("PATCH", "/v1/keys")
    assert (wrong.status, wrong.headers["Allow"]) == (405, "POST, GET")
    for path in ("/v1/nothing", "/v1/keys/a/b", "/dashboard/kill"):
        assert api.send("GET", path).outcome == (404, "not_found")
