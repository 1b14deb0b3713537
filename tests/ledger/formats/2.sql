-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_dAO1uWR6MEgfhoJ5hCGByv
-- Its made-up admin token is sbt_mC2XjSMrLdyhVCFycJErDP
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_zymqwqftvbyodsqc','threshold sess:sess_kthhbrbjcsboxdzo total 0 50',1798321084337,'threshold','sess:sess_kthhbrbjcsboxdzo has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_kthhbrbjcsboxdzo","period":"total","cap":20000,"spent":15030,"percent":50}','proc_sqiwmlrbkkuefwqd',1);
INSERT INTO "alerts" VALUES('alert_dloiuxwgrqwdoiwp','blocked sess:sess_kthhbrbjcsboxdzo total 20000 499533',1798321084343,'blocked','A call was blocked by the total cap on sess:sess_kthhbrbjcsboxdzo','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_kthhbrbjcsboxdzo","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_kthhbrbjcsboxdzo","keyId":"key_mfddgmcfutkgkuva"}','proc_sqiwmlrbkkuefwqd',1);
INSERT INTO "alerts" VALUES('alert_oxfawfzvluykydha','alert_oxfawfzvluykydha',1798321084362,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_qtqkoiyxzlmqoncn. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663904123643523ed6d96a1e1',1798321079542,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663904123c9196a36fd24324f',1798321079543,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('66390412bd2e586db0ca3f9a1',1798321080095,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('66390412bd8de284fb1469836',1798321080096,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('66390413850567f6dc16eddd4',1798321080584,'cli:admin','credential.add','cred_vexbzdyrqzympnxn','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('66390413f3ec40b00495c582d',1798321081367,'cli:admin','token.create','tok_qtqkoiyxzlmqoncn','{"role":"admin"}');
INSERT INTO "audit" VALUES('663904158cd1ace8b3c96e88b',1798321083041,'cli:admin','key.create','key:key_sgulaocargmmqeih','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('66390415f802953b8ead27b56',1798321083480,'cli:admin','cap.raise','key:key_sgulaocargmmqeih','{"scope":"key:key_sgulaocargmmqeih","byMicros":500000}');
INSERT INTO "audit" VALUES('66390416932e47cb205e419e5',1798321084084,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('66390416c1232d769d105ccbd',1798321084304,'key_sgulaocargmmqeih','session.create','sess:sess_kthhbrbjcsboxdzo','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('66390416cf1bb960783ed7eec',1798321084362,'tok_qtqkoiyxzlmqoncn','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663904171b1f5118d3a9de0fd',1798321084666,'cli:admin','webhook.add','wh_ruoezmwynlkgfhix','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('66390416c238fa08927c2171d',1798321084328,15690000,0,'test-model','anthropic','bot','sess_kthhbrbjcsboxdzo','key_mfddgmcfutkgkuva','key_sgulaocargmmqeih',15030000,0,10,0,0,1000,'complete',0,0,200,9,'','','','','','',0,0);
INSERT INTO "calls" VALUES('66390416cb09c895ba4f16f6b',1798321084350,15903750,0,'test-model','openai','bot','','key_sgulaocargmmqeih','',15030000,0,10,0,0,1000,'complete',0,0,200,3,'','','','','','',0,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_sgulaocargmmqeih','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_kthhbrbjcsboxdzo','total',20000000,0);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798322400000,'day',1798236000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_sgulaocargmmqeih',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798322400000,'day',1798236000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798322400000,'hour',1798318800000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_kthhbrbjcsboxdzo',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798321079543);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798321078944);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798321080033);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_vexbzdyrqzympnxn","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrMDO4sWfaoNifkNdi3SRd2aFOHLbSKeBWS_MJRHy1-uwLZT3nF44IpdXFHqDbcA24T1pmO63daTpqvXD1boWIxZ_9HxltlkYzAX-AhCPWmouixajh2ZZ5stsg44EPVbKU16P5","hint":"at-1","created_at":1798321080584}]',1798321080584);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798321084084);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663904172aff135bff4032c45',1798321084741,15690000,0,'test-model','anthropic','bot','','key_sgulaocargmmqeih','','proc_sqiwmlrbkkuefwqd','','','','','','
key:key_sgulaocargmmqeih
agent:bot
prov:anthropic
org
',0);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_sgulaocargmmqeih','09f255e3ebba989bf14e09969a8eb07d110080e63bdf7349b22ef8fe83f5eb99','sb_live_dAO1','nightly','bot','','',1,0,'{}','',1798321083041,4611686018427387904,0,0,NULL,'','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_mfddgmcfutkgkuva','f1afd83fbe1f8181d657d6bf30b942dfc99d9bebe7d482ecc8042c0ef7597ec3','sb_live_DE0e','sess_kthhbrbjcsboxdzo','bot','sess_kthhbrbjcsboxdzo','key_sgulaocargmmqeih',0,0,'{}','',1798321084304,1798364284304,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_kthhbrbjcsboxdzo (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_kthhbrbjcsboxdzo --by 5"}','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798321084362,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_sqiwmlrbkkuefwqd',1798321082538,'{"api_url":"http://127.0.0.1:41705","daily_override":null,"terms":{}}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798320600000,'test-model','','','anthropic','bot','sess_kthhbrbjcsboxdzo','key_mfddgmcfutkgkuva','key_sgulaocargmmqeih','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798320600000,'test-model','','','openai','bot','','key_sgulaocargmmqeih','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_mfddgmcfutkgkuva',0,1798321144328,1);
INSERT INTO "repeats" VALUES('key:key_mfddgmcfutkgkuva',2208352510179782986,1798321144328,1);
INSERT INTO "repeats" VALUES('key:key_sgulaocargmmqeih',-172951653540653598,1798321144350,1);
INSERT INTO "repeats" VALUES('key:key_sgulaocargmmqeih',4896892154182555340,1798321144741,1);
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_kthhbrbjcsboxdzo',1798321084304,'key_mfddgmcfutkgkuva','bot','','','','',0,NULL,0,'',0,0);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798320600000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_mfddgmcfutkgkuva',1798320600000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('key:key_sgulaocargmmqeih',1798320600000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('org',1798320600000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798320600000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798320600000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_kthhbrbjcsboxdzo',1798320600000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('66390416ca502f2610f239992',1798321084343,'cap_exceeded','bot','sess_kthhbrbjcsboxdzo','sess:sess_kthhbrbjcsboxdzo','',75000,1);
INSERT INTO "stops" VALUES('66390416cef2199eafa62c0ae',1798321084362,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_qtqkoiyxzlmqoncn','4bdd7f371a340862f28fa8af187080485961f175d06e3ef07ea8bd01176e3267','admin','admin',1798321081367,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_sgulaocargmmqeih','total',1000000000,1798321083480,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798320600000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798320600000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL);
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_ruoezmwynlkgfhix',1798321084666,'{"id":"wh_ruoezmwynlkgfhix","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798321084666,"sealed":"gAAAAABrMDO8ejUY8Qx8PKpNZpSA5AGNmU6sKknioKeqDq7oHj31SUUsoyoQn2fon9wCyUE1oNcr8kWFU0qnGIeN4OyVTKaDFSJdQOAqL6JxNW9--QhpNQvqGQNZCqtxRZcSiZeF7NSzgvn83k6FwYUZheCeoVLBYg==","settings_url":""}');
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
CREATE INDEX run_hosts_at ON run_hosts (at);
