-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_tGm8TLHDrf7XqFWRH30nvN
-- Its made-up admin token is sbt_F03S2ujHwVtYMHs4mpqnd3
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_vwtccixseklqteul','threshold sess:sess_uncrxiajrelxfsyg total 0 50',1798524254430,'threshold','The run of agent bot has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_uncrxiajrelxfsyg","period":"total","cap":20000,"spent":15030,"percent":50}','proc_jxdahzqbkqmcbcxe',1);
INSERT INTO "alerts" VALUES('alert_gyzdsxcbvgcyulnq','blocked sess:sess_uncrxiajrelxfsyg total 20000 499590',1798524254442,'blocked','A call was blocked by the total cap on the run of agent bot','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_uncrxiajrelxfsyg","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_uncrxiajrelxfsyg","keyId":"key_elirwvophwhvcuto"}','proc_jxdahzqbkqmcbcxe',0);
INSERT INTO "alerts" VALUES('alert_xqlkwaoatytankwv','alert_xqlkwaoatytankwv',1798524254516,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_vzwabyhgwjzblioe. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663bf8eece7d4817f697760de',1798524248057,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bf8eedaa1c797310b44f65',1798524248058,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('663bf8f015955cb45dd53b15e',1798524249397,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bf8f016ee0f07a3b6df034',1798524249403,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('663bf8f0cb74da9b9d844dd28',1798524250034,'cli:admin','credential.add','cred_unotnztfvzulbusp','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('663bf8f17e489164c6c99358a',1798524250874,'cli:admin','token.create','tok_vzwabyhgwjzblioe','{"role":"admin"}');
INSERT INTO "audit" VALUES('663bf8f3032de41431c6fc500',1798524252464,'cli:admin','key.create','key:key_jpnbcrjemadrubbp','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663bf8f37b8ccebb8cc269063',1798524252959,'cli:admin','cap.raise','key:key_jpnbcrjemadrubbp','{"scope":"key:key_jpnbcrjemadrubbp","byMicros":500000}');
INSERT INTO "audit" VALUES('663bf8f47df9e0bb958083fec',1798524253960,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('663bf8f4cdc04df9d1d96e58c',1798524254345,'key_jpnbcrjemadrubbp','session.create','sess:sess_uncrxiajrelxfsyg','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663bf8f4f76c7382e5a846e18',1798524254516,'tok_vzwabyhgwjzblioe','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663bf8f5a6beffb7db70a0d6f',1798524255220,'cli:admin','webhook.add','wh_phejmpzzwcaoavbi','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('663bf8f4d181d03f11c876ece',1798524254412,15690000,0,'test-model','anthropic','bot','sess_uncrxiajrelxfsyg','key_elirwvophwhvcuto','key_jpnbcrjemadrubbp',15030000,0,10,0,0,1000,'complete',0,0,200,18,'','','','','','',-1836541495503772278,0);
INSERT INTO "calls" VALUES('663bf8f4e87c96c9db0a8fb69',1798524254459,15903750,0,'test-model','openai','bot','','key_jpnbcrjemadrubbp','',15030000,0,10,0,0,1000,'complete',0,0,200,13,'','','','','','',691614631058783437,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_jpnbcrjemadrubbp','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_uncrxiajrelxfsyg','total',20000000,0);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_jpnbcrjemadrubbp',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798527600000,'hour',1798524000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_uncrxiajrelxfsyg',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798524248058);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798524247546);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798524249312);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_unotnztfvzulbusp","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrM01aj0Cw6rCutg9-AmQccdz5Wf0shZkjSU2752BRKV3gjUPrIilaE-2MuDtqdqsrDsq09e0NVAA5qmjXSuBfaWOyHjcr4qMGJ7IablgAVI2HoxnmlLrQ65LUvXjnOKBIIWBZ","hint":"at-1","created_at":1798524250034}]',1798524250034);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798524253960);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663bf8f5ce86390f76623194b',1798524255398,15690000,0,'test-model','anthropic','bot','','key_jpnbcrjemadrubbp','','proc_jxdahzqbkqmcbcxe','','','','','','
key:key_jpnbcrjemadrubbp
agent:bot
prov:anthropic
org
',6434634643464075014);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', client TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', quota_accounts TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_jpnbcrjemadrubbp','d9a285a705ddbaf0d0edc48f59540a4d2c4b1fac22bd21b0af7a2210dcd25d21','sb_live_tGm8','nightly','bot','','',1,0,'{}','',1798524252464,4611686018427387904,0,0,NULL,'','','','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_elirwvophwhvcuto','e83ec67ed61abc059e85b43a80dc7ec7e42469b01991ee6f46d5c6b5e9a42f2e','sb_live_MpMS','sess_uncrxiajrelxfsyg','bot','sess_uncrxiajrelxfsyg','key_jpnbcrjemadrubbp',0,0,'{}','',1798524254345,1798567454345,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_uncrxiajrelxfsyg (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_uncrxiajrelxfsyg --by 0.02","causes":[{"type":"budget_exceeded","at":1798524254442,"scope":"sess:sess_uncrxiajrelxfsyg","period":"total","cap_micros":20000,"needed":15690000}]}','','','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798524254516,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_jxdahzqbkqmcbcxe',1798524251898,'{"api_url":"http://127.0.0.1:36363","daily_override":null,"terms":{},"session_url":"","temporary":false}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798524000000,'test-model','','','anthropic','bot','sess_uncrxiajrelxfsyg','key_elirwvophwhvcuto','key_jpnbcrjemadrubbp','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798524000000,'test-model','','','openai','bot','','key_jpnbcrjemadrubbp','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_elirwvophwhvcuto',0,1798524314412,1);
INSERT INTO "repeats" VALUES('key:key_elirwvophwhvcuto',6645518300988405254,1798524314412,1);
INSERT INTO "repeats" VALUES('key:key_jpnbcrjemadrubbp',-7279034130583107343,1798524315398,1);
INSERT INTO "repeats" VALUES('key:key_jpnbcrjemadrubbp',1779078971211778947,1798524314459,1);
CREATE TABLE run_conversations (session TEXT, client TEXT, first_id TEXT NOT NULL, latest_id TEXT NOT NULL,
    at BIGINT NOT NULL, PRIMARY KEY (session, client)) WITHOUT ROWID;
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_uncrxiajrelxfsyg',1798524254345,'key_elirwvophwhvcuto','bot','','','','',0,NULL,0,'',0,0,0,NULL);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_elirwvophwhvcuto',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('key:key_jpnbcrjemadrubbp',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('org',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_uncrxiajrelxfsyg',1798524000000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('663bf8f4e563e04665c15e16a',1798524254442,'cap_exceeded','bot','sess_uncrxiajrelxfsyg','sess:sess_uncrxiajrelxfsyg','The total cap was $0.02.',75000,1);
INSERT INTO "stops" VALUES('663bf8f4f75217bfeacdc37db',1798524254516,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_vzwabyhgwjzblioe','42cd6ed9f27abc2c785461be5b1c07468daa3c54a15b9e868f67cb433878014a','admin','admin',1798524250874,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_jpnbcrjemadrubbp','total',1000000000,1798524252959,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798524000000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798524000000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL, outcome TEXT NOT NULL DEFAULT '');
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_phejmpzzwcaoavbi',1798524255220,'{"id":"wh_phejmpzzwcaoavbi","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798524255220,"sealed":"gAAAAABrM01f7aPNyjCg0WzH-_O4btyN_9e7-abcZOX4ZzKDwq0RLdkzictUQVA4eNvl30H5eDUPSPHn91zGo49DOxykLB1GFgcmMa3VVFj8WtsfdcpSIO59ZZWNbyyUDK_RYtLJQISTiSlHVaIGfpH0Aa8mXHmb1A==","settings_url":""}');
CREATE INDEX topups_scope ON topups (scope);
CREATE INDEX keys_session ON keys (session);
CREATE INDEX keys_live ON keys (revoked, expires_at);
CREATE INDEX calls_at ON calls (at);
CREATE INDEX calls_session ON calls (session, at) WHERE session <> '';
CREATE INDEX stops_at ON stops (at);
CREATE INDEX alerts_unrouted ON alerts (at) WHERE routed = 0;
CREATE INDEX deliveries_destination ON deliveries (destination, at);
CREATE INDEX deliveries_pending ON deliveries (at) WHERE ok = 0;
CREATE INDEX caps_patterns ON caps (scope) WHERE pattern = 1;
CREATE INDEX keys_parent ON keys (parent_id) WHERE parent_id <> '';
CREATE INDEX payer_totals_session ON payer_totals (session, slot);
CREATE INDEX payer_totals_key ON payer_totals (key_id, slot);
CREATE INDEX payer_totals_parent ON payer_totals (parent_id, slot);
CREATE INDEX runs_started ON runs (started_at, session);
CREATE INDEX runs_key ON runs (key_id, started_at) WHERE key_id <> '';
CREATE INDEX runs_project ON runs (project, started_at) WHERE project <> '';
CREATE INDEX runs_user ON runs (user_name, started_at) WHERE user_name <> '';
CREATE INDEX runs_parent ON runs (parent, started_at) WHERE parent <> '';
CREATE INDEX run_tags_value ON run_tags (name, value);
CREATE INDEX run_hosts_at ON run_hosts (at);
