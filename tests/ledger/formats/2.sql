-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_h4VvC1pIRxwE23OboKMnGf
-- Its made-up admin token is sbt_sPlYQo1onrV4vB9vJARXPo
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_wwbodbbwjoagooyc','threshold sess:sess_mpnsohoyfryweqdk total 0 50',1798524221723,'threshold','The run of agent bot has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_mpnsohoyfryweqdk","period":"total","cap":20000,"spent":15030,"percent":50}','proc_tyrmhsmimcijfclh',1);
INSERT INTO "alerts" VALUES('alert_oywllidgqnzmrlre','blocked sess:sess_mpnsohoyfryweqdk total 20000 499590',1798524221773,'blocked','A call was blocked by the total cap on the run of agent bot','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_mpnsohoyfryweqdk","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_mpnsohoyfryweqdk","keyId":"key_jcxjfkbuugehjelb"}','proc_tyrmhsmimcijfclh',0);
INSERT INTO "alerts" VALUES('alert_bgkbkzruyzfuoukj','alert_bgkbkzruyzfuoukj',1798524221841,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_ehhznyilnbesztjc. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663bf8cf67b7e1aa9a77b9e31',1798524215130,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bf8cf6d34d245fa1c82e33',1798524215133,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('663bf8cffdb84881f9eef417a',1798524215745,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bf8cffe0bd51351f0a9bf1',1798524215746,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('663bf8d0adfdecdb917ecbfa0',1798524216359,'cli:admin','credential.add','cred_wvigjvlwulnjvcyz','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('663bf8d17910c9e015632472a',1798524217298,'cli:admin','token.create','tok_ehhznyilnbesztjc','{"role":"admin"}');
INSERT INTO "audit" VALUES('663bf8d3bbe93cdc32b52508d',1798524219667,'cli:admin','key.create','key:key_whzyldniacgcnuro','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663bf8d445b0725a69ff0d28f',1798524220232,'cli:admin','cap.raise','key:key_whzyldniacgcnuro','{"scope":"key:key_whzyldniacgcnuro","byMicros":500000}');
INSERT INTO "audit" VALUES('663bf8d548f09f0721472255d',1798524221261,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('663bf8d594b2d68fecc6924ef',1798524221605,'key_whzyldniacgcnuro','session.create','sess:sess_mpnsohoyfryweqdk','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663bf8d5ce1852fdac9a08bfb',1798524221841,'tok_ehhznyilnbesztjc','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663bf8d65a7893a47f917468e',1798524222399,'cli:admin','webhook.add','wh_eokqmqcvsnxmftez','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('663bf8d599dff56b7204f7342',1798524221690,15690000,0,'test-model','anthropic','bot','sess_mpnsohoyfryweqdk','key_jcxjfkbuugehjelb','key_whzyldniacgcnuro',15030000,0,10,0,0,1000,'complete',0,0,200,33,'','','','','','',-8585840755678695861,0);
INSERT INTO "calls" VALUES('663bf8d5c1c8c089c36d0f91e',1798524221807,15903750,0,'test-model','openai','bot','','key_whzyldniacgcnuro','',15030000,0,10,0,0,1000,'complete',0,0,200,20,'','','','','','',4619149019450668722,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_whzyldniacgcnuro','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_mpnsohoyfryweqdk','total',20000000,0);
CREATE TABLE chosen_day_caps (scope TEXT PRIMARY KEY);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_whzyldniacgcnuro',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798527600000,'hour',1798524000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_mpnsohoyfryweqdk',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798524215133);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798524214194);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798524215693);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_wvigjvlwulnjvcyz","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrM0047wnqxZsVQgsF8V8oM9GWesnCfNQqR7zpeWZH5i5aCFR5GpPFr8KfinYJ8C6QWnx5p-Ov3gIr578b-Tnh2n_XR_l2jWe6M0YRr_8Wp9Rc2rQV-9z2Af48mSfpQkDf9erC","hint":"at-1","created_at":1798524216359}]',1798524216359);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798524221261);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663bf8d67db19dcba564c74d5',1798524222562,15690000,0,'test-model','anthropic','bot','','key_whzyldniacgcnuro','','proc_tyrmhsmimcijfclh','','','','','','
key:key_whzyldniacgcnuro
agent:bot
prov:anthropic
org
',-5043810521693506301);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', quota_accounts TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_whzyldniacgcnuro','3184fcec956c6a95ee7ff3b6a0bd7c534d3235ec89ace3a6b2234509f6654ab5','sb_live_h4Vv','nightly','bot','','',1,0,'{}','',1798524219667,4611686018427387904,0,0,NULL,'','','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_jcxjfkbuugehjelb','0277a45fb749bc3024bd147907b98e23bdc6098bee8216b874f228c600c5902c','sb_live_3Nou','sess_mpnsohoyfryweqdk','bot','sess_mpnsohoyfryweqdk','key_whzyldniacgcnuro',0,0,'{}','',1798524221605,1798567421605,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_mpnsohoyfryweqdk (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_mpnsohoyfryweqdk --by 0.02","causes":[{"type":"budget_exceeded","at":1798524221773,"scope":"sess:sess_mpnsohoyfryweqdk","period":"total","cap_micros":20000,"needed":15690000}]}','','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798524221841,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_tyrmhsmimcijfclh',1798524219011,'{"api_url":"http://127.0.0.1:42913","daily_override":null,"terms":{},"session_url":"","temporary":false}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798524000000,'test-model','','','anthropic','bot','sess_mpnsohoyfryweqdk','key_jcxjfkbuugehjelb','key_whzyldniacgcnuro','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798524000000,'test-model','','','openai','bot','','key_whzyldniacgcnuro','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_jcxjfkbuugehjelb',0,1798524281690,1);
INSERT INTO "repeats" VALUES('key:key_jcxjfkbuugehjelb',9179875566790420151,1798524281690,1);
INSERT INTO "repeats" VALUES('key:key_whzyldniacgcnuro',-3727860094398443293,1798524282562,1);
INSERT INTO "repeats" VALUES('key:key_whzyldniacgcnuro',7783620045439743933,1798524281807,1);
CREATE TABLE run_conversations (session TEXT, client TEXT, first_id TEXT NOT NULL, latest_id TEXT NOT NULL,
    at BIGINT NOT NULL, PRIMARY KEY (session, client)) WITHOUT ROWID;
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_mpnsohoyfryweqdk',1798524221605,'key_jcxjfkbuugehjelb','bot','','','','',0,NULL,0,'',0,0,0,NULL);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_jcxjfkbuugehjelb',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('key:key_whzyldniacgcnuro',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('org',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_mpnsohoyfryweqdk',1798524000000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('663bf8d5bd84b90193a2376cc',1798524221773,'cap_exceeded','bot','sess_mpnsohoyfryweqdk','sess:sess_mpnsohoyfryweqdk','The total cap was $0.02.',75000,1);
INSERT INTO "stops" VALUES('663bf8d5ce052e86a947b6893',1798524221841,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_ehhznyilnbesztjc','51b48e4439e3b807390ade6f94cbaff43e2c7b7d2e797c7ed53d9f139fe526d3','admin','admin',1798524217298,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_whzyldniacgcnuro','total',1000000000,1798524220232,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798524000000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798524000000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL, outcome TEXT NOT NULL DEFAULT '');
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_eokqmqcvsnxmftez',1798524222399,'{"id":"wh_eokqmqcvsnxmftez","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798524222399,"sealed":"gAAAAABrM00-SlOfe0dTq6sh6CIil2j_obTVj6T4gyCkxmBv-bZCY36K8KhYNs_R0KELB9EdXh7IQnNqENei3zaPMMk89pvq71ipHAaz9PjZv1OANqWL5sg5o106qKD8LpF3hTd32gnI9A7JjMGV-7QDIePEkxT-9w==","settings_url":""}');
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
