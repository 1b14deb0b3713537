-- A ledger in format 1, as a server left it when it was killed with a call in flight. Never edit it.
-- Its made-up key is sb_live_LcGq6s6TUSPVe5S0W6fiy4
-- Its made-up admin token is sbt_16Oc4lWvySVi02bbgyAL0t
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_pgnmidmboxfjhpwq','threshold sess:sess_pbhhzfwoxbbevbwz total 0 50',1798221226930,'threshold','sess:sess_pbhhzfwoxbbevbwz has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_pbhhzfwoxbbevbwz","period":"total","cap":20000,"spent":15030,"percent":50}','proc_bgsziygafnwsmpta',1);
INSERT INTO "alerts" VALUES('alert_beeqrmeqhnbfvnir','blocked sess:sess_pbhhzfwoxbbevbwz total 20000 499505',1798221226937,'blocked','A call was blocked by the total cap on sess:sess_pbhhzfwoxbbevbwz','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_pbhhzfwoxbbevbwz","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_pbhhzfwoxbbevbwz","keyId":"key_kfpqhcixddgedegq"}','proc_bgsziygafnwsmpta',1);
INSERT INTO "alerts" VALUES('alert_lozudgcxlltcemfd','alert_lozudgcxlltcemfd',1798221227205,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: cli:admin. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('66379014ecea790cf9743dc8d',1798221224385,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('66379015505e2aaeec8e327cb',1798221224805,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('6637901594a260cff7762e094',1798221225076,'cli:admin','credential.add','cred_lhgzvqnrelclwdcv','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('66379015c9c3464789587629f',1798221225302,'cli:admin','token.create','tok_tyfnvahrbmevbmqs','{"role":"admin","name":"init"}');
INSERT INTO "audit" VALUES('66379016116cfee639f1dd94c',1798221225595,'cli:admin','key.create','key:key_fwlhmsktrkzxqkyq','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663790164e7a78714ac29c93f',1798221225843,'cli:admin','cap.raise','key:key_fwlhmsktrkzxqkyq','{"scope":"key:key_fwlhmsktrkzxqkyq","byMicros":500000}');
INSERT INTO "audit" VALUES('663790169d77b140b46d422f7',1798221226169,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('6637901752ee4fa922de64a89',1798221226912,'key_fwlhmsktrkzxqkyq','session.create','sess:sess_pbhhzfwoxbbevbwz','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663790179a59a84fd7c7080ef',1798221227205,'cli:admin','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('6637901805a911040f0115a51',1798221227634,'cli:admin','webhook.add','wh_xtrkzbnfnbzfgacf','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    cut BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL) WITHOUT ROWID;
INSERT INTO "calls" VALUES('6637901754175d372577a5f80',1798221226919,15690000,0,'test-model','anthropic','bot','sess_pbhhzfwoxbbevbwz','key_kfpqhcixddgedegq','key_fwlhmsktrkzxqkyq',15030000,0,10,0,0,1000,'complete',0,0,200,11);
INSERT INTO "calls" VALUES('663790175a04c9956866b0862',1798221226943,15903750,0,'test-model','openai','bot','','key_fwlhmsktrkzxqkyq','',15030000,0,10,0,0,1000,'complete',0,0,200,9);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000);
INSERT INTO "caps" VALUES('key:key_fwlhmsktrkzxqkyq','total',1000000000);
INSERT INTO "caps" VALUES('sess:sess_pbhhzfwoxbbevbwz','total',20000000);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798236000000,'day',1798149600000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_fwlhmsktrkzxqkyq',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798221600000,'hour',1798218000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798236000000,'day',1798149600000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_pbhhzfwoxbbevbwz',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798221224385);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798221224097);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798221224763);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_lhgzvqnrelclwdcv","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrLq2pWPThzEPDAvPKUxDjHwiluE5fIcA6HlZ0bwOlYgp6m1xHK4iQ7Z0OLwFr2iyEueKgDbC1-N5g17ETmNPDRwaz5R8i2KIbkWnMKYZCZ_vxlIlsCjHeYSa5RAYynpmvFxld","hint":"at-1","created_at":1798221225076}]',1798221225076);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798221226169);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "holds" VALUES('66379018158330bf8b7c11c72',1798221227711,15690000,0,'test-model','anthropic','bot','','key_fwlhmsktrkzxqkyq','','proc_bgsziygafnwsmpta');
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT);
INSERT INTO "keys" VALUES('key_fwlhmsktrkzxqkyq','3fcce5a3be34a5c7456f932aeb3d8b83150c2f21f42ae255a9da63904d759298','sb_live_LcGq','nightly','bot','','',1,0,'{}','',1798221225595,4611686018427387904,0,0,NULL);
INSERT INTO "keys" VALUES('key_kfpqhcixddgedegq','b946c4cfbd6029260263410fc03a6c5ad65480db83750c3f65b331f348879aa0','sb_live_XSKS','sess_pbhhzfwoxbbevbwz','bot','sess_pbhhzfwoxbbevbwz','key_fwlhmsktrkzxqkyq',0,0,'{}','',1798221226912,1798264426912,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_pbhhzfwoxbbevbwz (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_pbhhzfwoxbbevbwz --by 5"}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798221227205,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_revision BIGINT NOT NULL);
INSERT INTO "meta" VALUES(1,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_bgsziygafnwsmpta',1798221226788,'{"api_url":"http://127.0.0.1:39323","daily_override":null,"terms":{}}');
CREATE TABLE payer_totals (slot BIGINT, model TEXT, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL,
    PRIMARY KEY (slot, model, provider, agent, session, key_id, parent_id)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798220700000,'test-model','anthropic','bot','sess_pbhhzfwoxbbevbwz','key_kfpqhcixddgedegq','key_fwlhmsktrkzxqkyq',1,15030000,0,10,0,0,1000);
INSERT INTO "payer_totals" VALUES(1798220700000,'test-model','openai','bot','','key_fwlhmsktrkzxqkyq','',1,15030000,0,10,0,0,1000);
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_fwlhmsktrkzxqkyq',-8677374595517006836,1798221287711,1);
INSERT INTO "repeats" VALUES('key:key_fwlhmsktrkzxqkyq',-4580101626184825334,1798221286943,1);
INSERT INTO "repeats" VALUES('key:key_kfpqhcixddgedegq',0,1798221286919,1);
INSERT INTO "repeats" VALUES('key:key_kfpqhcixddgedegq',3832626855316516539,1798221286919,1);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('6637901758bbf8f279d9c67e5',1798221226937,'cap_exceeded','bot','sess_pbhhzfwoxbbevbwz','sess:sess_pbhhzfwoxbbevbwz','',75000,1);
INSERT INTO "stops" VALUES('663790179a49cc6c54fd9d2d4',1798221227205,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_tyfnvahrbmevbmqs','3c9c89afc34e9a7110be15890bed3aa1ab9f9aaa12da36e929ef43d3efa10a91','init','admin',1798221225302,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_fwlhmsktrkzxqkyq','total',1000000000,1798221225843,500000000);
CREATE TABLE totals (slot BIGINT, model TEXT, provider TEXT, agent TEXT, requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL,
    PRIMARY KEY (slot, model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798220700000,'test-model','anthropic','bot',1,15030000,0,10,0,0,1000);
INSERT INTO "totals" VALUES(1798220700000,'test-model','openai','bot',1,15030000,0,10,0,0,1000);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL);
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_xtrkzbnfnbzfgacf',1798221227634,'{"id":"wh_xtrkzbnfnbzfgacf","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798221227634,"sealed":"gAAAAABrLq2ryu826iI9eQgM2OydIGup8zA37VysoAoMu0Js0bx-NKxmkShQkG70b6ml8Ulm8Vi7Hk4fkMVO-hcU4SVmBC6kT5HEkVerk64mSQW_jVoOHz0Gl5WW1yz8mlAOxxUULx-c9zPdOXYLcUdc4e3elv_XXw==","settings_url":""}');
CREATE INDEX topups_scope ON topups (scope);
CREATE INDEX keys_session ON keys (session);
CREATE INDEX keys_live ON keys (revoked, expires_at);
CREATE INDEX calls_at ON calls (at);
CREATE INDEX calls_session ON calls (session, at) WHERE session <> '';
CREATE INDEX payer_totals_session ON payer_totals (session, slot);
CREATE INDEX payer_totals_key ON payer_totals (key_id, slot);
CREATE INDEX payer_totals_parent ON payer_totals (parent_id, slot);
CREATE INDEX stops_at ON stops (at);
CREATE INDEX alerts_unrouted ON alerts (at) WHERE routed = 0;
CREATE INDEX deliveries_destination ON deliveries (destination, at);
CREATE INDEX deliveries_pending ON deliveries (at) WHERE ok = 0;
