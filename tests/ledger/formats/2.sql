-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_blznZLJN61s3KysZ5BGTuk
-- Its made-up admin token is sbt_kxJFfWxOpDiRrFTNsTpfj9
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_urvmrukfikjraiex','threshold sess:sess_fuqxpcmgbyimzrmv total 0 50',1798284941553,'threshold','sess:sess_fuqxpcmgbyimzrmv has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_fuqxpcmgbyimzrmv","period":"total","cap":20000,"spent":15030,"percent":50}','proc_vsbbwjodipiwpxwx',1);
INSERT INTO "alerts" VALUES('alert_qfefedawjmwhailq','blocked sess:sess_fuqxpcmgbyimzrmv total 20000 499523',1798284941559,'blocked','A call was blocked by the total cap on sess:sess_fuqxpcmgbyimzrmv','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_fuqxpcmgbyimzrmv","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_fuqxpcmgbyimzrmv","keyId":"key_sjhfipgpijunsytd"}','proc_vsbbwjodipiwpxwx',1);
INSERT INTO "alerts" VALUES('alert_jhgmcbuwnhakxnrk','alert_jhgmcbuwnhakxnrk',1798284941572,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_yvdaijofmbaeecjd. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('66387d6ed4b6aa4d9a5040922',1798284937874,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('66387d6ed8b00bc9e2b32a6f6',1798284937875,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('66387d6f467be69c16c750b55',1798284938340,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('66387d6f46c1ba68b7351e8cb',1798284938341,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('66387d6fa47f3079b0d3e6e9b',1798284938634,'cli:admin','credential.add','cred_udfpjgrqtjzvjbti','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('66387d6ff1a95da0b56b3e480',1798284939041,'cli:admin','token.create','tok_yvdaijofmbaeecjd','{"role":"admin"}');
INSERT INTO "audit" VALUES('66387d716307d57c1b63cc0b6',1798284940552,'cli:admin','key.create','key:key_ireqjdrqmdassjgo','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('66387d71be303da831ac82a91',1798284940925,'cli:admin','cap.raise','key:key_ireqjdrqmdassjgo','{"scope":"key:key_ireqjdrqmdassjgo","byMicros":500000}');
INSERT INTO "audit" VALUES('66387d7231b844b4b58bbeb62',1798284941399,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('66387d72503281e3132702433',1798284941524,'key_ireqjdrqmdassjgo','session.create','sess:sess_fuqxpcmgbyimzrmv','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('66387d725ba76108de946e07a',1798284941572,'tok_yvdaijofmbaeecjd','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('66387d72a2bcb99ee52f6ca50',1798284941856,'cli:admin','webhook.add','wh_eytmediogisvroyz','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('66387d7250ccf06aba281ccd0',1798284941545,15690000,0,'test-model','anthropic','bot','sess_fuqxpcmgbyimzrmv','key_sjhfipgpijunsytd','key_ireqjdrqmdassjgo',15030000,0,10,0,0,1000,'complete',0,0,200,8,'','','','','','',0,0);
INSERT INTO "calls" VALUES('66387d7259002be6da093be04',1798284941563,15903750,0,'test-model','openai','bot','','key_ireqjdrqmdassjgo','',15030000,0,10,0,0,1000,'complete',0,0,200,4,'','','','','','',0,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_ireqjdrqmdassjgo','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_fuqxpcmgbyimzrmv','total',20000000,0);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798322400000,'day',1798236000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_ireqjdrqmdassjgo',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798286400000,'hour',1798282800000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798322400000,'day',1798236000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_fuqxpcmgbyimzrmv',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798284937875);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798284937475);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798284938297);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_udfpjgrqtjzvjbti","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrL6aK2Sq1L1gCYNyCWbGnUKD2gxWLFqWGPFeG5BOLh7dc3IQgnLdl61g4btXC69kpDPKhB2T6A5nGPMw69la2gc2JUGzQsyhztFEEWEAylhdyJlIOf0a5FCBRC_z6gI14AVWl","hint":"at-1","created_at":1798284938634}]',1798284938634);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798284941399);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('66387d72aa42b1de127ee199a',1798284941895,15690000,0,'test-model','anthropic','bot','','key_ireqjdrqmdassjgo','','proc_vsbbwjodipiwpxwx','','','','','','
key:key_ireqjdrqmdassjgo
agent:bot
prov:anthropic
org
',0);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_ireqjdrqmdassjgo','08ccd2823effc3b3d65559e5e5301d131a64a9da7277c640bc1208d371574af1','sb_live_blzn','nightly','bot','','',1,0,'{}','',1798284940552,4611686018427387904,0,0,NULL,'','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_sjhfipgpijunsytd','82e58111adfd4cb06e06b55a3c15951ff7269d0ef3e48a610bcf3ad4f6397749','sb_live_M4VN','sess_fuqxpcmgbyimzrmv','bot','sess_fuqxpcmgbyimzrmv','key_ireqjdrqmdassjgo',0,0,'{}','',1798284941524,1798328141524,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_fuqxpcmgbyimzrmv (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_fuqxpcmgbyimzrmv --by 5"}','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798284941572,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_vsbbwjodipiwpxwx',1798284940050,'{"api_url":"http://127.0.0.1:33409","daily_override":null,"terms":{}}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798284600000,'test-model','','','anthropic','bot','sess_fuqxpcmgbyimzrmv','key_sjhfipgpijunsytd','key_ireqjdrqmdassjgo','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798284600000,'test-model','','','openai','bot','','key_ireqjdrqmdassjgo','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_ireqjdrqmdassjgo',-2541664992106125995,1798285001895,1);
INSERT INTO "repeats" VALUES('key:key_ireqjdrqmdassjgo',-986096410408098469,1798285001563,1);
INSERT INTO "repeats" VALUES('key:key_sjhfipgpijunsytd',-4042964078406898782,1798285001545,1);
INSERT INTO "repeats" VALUES('key:key_sjhfipgpijunsytd',0,1798285001545,1);
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_fuqxpcmgbyimzrmv',1798284941524,'key_sjhfipgpijunsytd','bot','','','','',0,NULL,0,'',0,0);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798284600000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_ireqjdrqmdassjgo',1798284600000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_sjhfipgpijunsytd',1798284600000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('org',1798284600000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798284600000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798284600000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_fuqxpcmgbyimzrmv',1798284600000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('66387d7258661899b8dfa60af',1798284941559,'cap_exceeded','bot','sess_fuqxpcmgbyimzrmv','sess:sess_fuqxpcmgbyimzrmv','',75000,1);
INSERT INTO "stops" VALUES('66387d725b8a7ef436ec0b17e',1798284941572,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_yvdaijofmbaeecjd','429f7a83f4f5d8e5de0000b7e843c165178779380f6e35f023b961d986b40980','admin','admin',1798284939041,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_ireqjdrqmdassjgo','total',1000000000,1798284940925,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798284600000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798284600000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL);
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_eytmediogisvroyz',1798284941856,'{"id":"wh_eytmediogisvroyz","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798284941856,"sealed":"gAAAAABrL6aNsXrScDdFyTg3IzGrqDWYBFSJV4MW6KfE8z33cSBLvBYv3cFraHawauMoHoIt6oMn_hHgfIXATtg88cXwD1WSWCvExhv6ViFrWGc_5roM9q977qkAqB6krG4Wn7Hno_KIjNAPtHm7ienIkVdlPZcfrA==","settings_url":""}');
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
CREATE INDEX payer_totals_session ON payer_totals (session, slot);
CREATE INDEX payer_totals_key ON payer_totals (key_id, slot);
CREATE INDEX payer_totals_parent ON payer_totals (parent_id, slot);
CREATE INDEX runs_started ON runs (started_at, session);
CREATE INDEX runs_key ON runs (key_id, started_at) WHERE key_id <> '';
CREATE INDEX runs_project ON runs (project, started_at) WHERE project <> '';
CREATE INDEX runs_user ON runs (user_name, started_at) WHERE user_name <> '';
CREATE INDEX runs_parent ON runs (parent, started_at) WHERE parent <> '';
CREATE INDEX run_tags_value ON run_tags (name, value);
