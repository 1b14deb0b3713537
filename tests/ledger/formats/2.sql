-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_iY3aI6hCcMGDQ0TZltZdFk
-- Its made-up admin token is sbt_nQpgqUjGXXbBHkr2iyqg0F
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_pfsgioqcrkajudwn','threshold sess:sess_fhfommmlutjxhard total 0 50',1798521277705,'threshold','sess:sess_fhfommmlutjxhard has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_fhfommmlutjxhard","period":"total","cap":20000,"spent":15030,"percent":50}','proc_uxddjpcqcelggbpb',0);
INSERT INTO "alerts" VALUES('alert_rrooceqgdknulivg','blocked sess:sess_fhfommmlutjxhard total 20000 499589',1798521277710,'blocked','A call was blocked by the total cap on sess:sess_fhfommmlutjxhard','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_fhfommmlutjxhard","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_fhfommmlutjxhard","keyId":"key_edxaorjaejgsvpof"}','proc_uxddjpcqcelggbpb',0);
INSERT INTO "alerts" VALUES('alert_ttagjqtxzbmaucuy','alert_ttagjqtxzbmaucuy',1798521277722,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_fjqxbrzflcxllniw. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',0);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663bedda2760b45a52801a980',1798521273611,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bedda2ecb0c4552aa26207',1798521273612,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('663beddad5392b038bfb67d2f',1798521274323,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663beddad683df2ade93e772f',1798521274329,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('663beddb4f4a86a69ed116c39',1798521274738,'cli:admin','credential.add','cred_nqyfkpgxvggdcpcb','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('663beddba7c6c2c7968c40ff0',1798521275186,'cli:admin','token.create','tok_fjqxbrzflcxllniw','{"role":"admin"}');
INSERT INTO "audit" VALUES('663beddceec1b7a8d7e997729',1798521276524,'cli:admin','key.create','key:key_lrkduebialhhfafp','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663beddd65d84553033bf2a85',1798521277007,'cli:admin','cap.raise','key:key_lrkduebialhhfafp','{"scope":"key:key_lrkduebialhhfafp","byMicros":500000}');
INSERT INTO "audit" VALUES('663bedddde042e31e45f77b3c',1798521277484,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('663bedde067c5f6866f84eb70',1798521277670,'key_lrkduebialhhfafp','session.create','sess:sess_fhfommmlutjxhard','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663bedde130a9eb22e5f626ac',1798521277722,'tok_fjqxbrzflcxllniw','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663bedde58491bfff7b0a1036',1798521277998,'cli:admin','webhook.add','wh_tpcabydpuzljkogd','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('663bedde0828bfa256e9a0117',1798521277696,15690000,0,'test-model','anthropic','bot','sess_fhfommmlutjxhard','key_edxaorjaejgsvpof','key_lrkduebialhhfafp',15030000,0,10,0,0,1000,'complete',0,0,200,9,'','','','','','',0,0);
INSERT INTO "calls" VALUES('663bedde1092a22f8cb598b71',1798521277716,15903750,0,'test-model','openai','bot','','key_lrkduebialhhfafp','',15030000,0,10,0,0,1000,'complete',0,0,200,2,'','','','','','',0,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_lrkduebialhhfafp','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_fhfommmlutjxhard','total',20000000,0);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_lrkduebialhhfafp',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798524000000,'hour',1798520400000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_fhfommmlutjxhard',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798521273612);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798521273097);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798521274245);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_nqyfkpgxvggdcpcb","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrM0G6HDQKYBu-UGD2Fw22sytZueDl1MLlgwL33-oHCk-7Rj9_uGb4mlmLTTJm67BwkD_2WXuR6BDYWgQI58gFeND7YhqU797knLFuzA2RT33yOEgsgLBnIci4qBbyO3dQXS79","hint":"at-1","created_at":1798521274738}]',1798521274738);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798521277484);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663bedde6442a9388e8b05a2e',1798521278056,15690000,0,'test-model','anthropic','bot','','key_lrkduebialhhfafp','','proc_uxddjpcqcelggbpb','','','','','','
key:key_lrkduebialhhfafp
agent:bot
prov:anthropic
org
',0);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', quota_accounts TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_lrkduebialhhfafp','463373b51ab65c75c4914d32678fd7c8e814a38097157c3b3ffe543892217f7b','sb_live_iY3a','nightly','bot','','',1,0,'{}','',1798521276524,4611686018427387904,0,0,NULL,'','','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_edxaorjaejgsvpof','2a6f52786de1800d842d664324ac563272f71a4fb7d3bcf13b40373d40ce5705','sb_live_YwLd','sess_fhfommmlutjxhard','bot','sess_fhfommmlutjxhard','key_lrkduebialhhfafp',0,0,'{}','',1798521277670,1798564477670,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_fhfommmlutjxhard (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_fhfommmlutjxhard --by 0.02","causes":[{"type":"budget_exceeded","at":1798521277710,"scope":"sess:sess_fhfommmlutjxhard","period":"total","cap_micros":20000,"needed":15690000}]}','','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798521277722,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_uxddjpcqcelggbpb',1798521276039,'{"api_url":"http://127.0.0.1:46679","daily_override":null,"terms":{},"session_url":"","temporary":false}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798520400000,'test-model','','','anthropic','bot','sess_fhfommmlutjxhard','key_edxaorjaejgsvpof','key_lrkduebialhhfafp','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798520400000,'test-model','','','openai','bot','','key_lrkduebialhhfafp','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_edxaorjaejgsvpof',0,1798521337696,1);
INSERT INTO "repeats" VALUES('key:key_edxaorjaejgsvpof',5751213358978327606,1798521337696,1);
INSERT INTO "repeats" VALUES('key:key_lrkduebialhhfafp',-4501191240764645979,1798521337716,1);
INSERT INTO "repeats" VALUES('key:key_lrkduebialhhfafp',6785364409692885346,1798521338056,1);
CREATE TABLE run_conversations (session TEXT, client TEXT, first_id TEXT NOT NULL, latest_id TEXT NOT NULL,
    at BIGINT NOT NULL, PRIMARY KEY (session, client)) WITHOUT ROWID;
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_fhfommmlutjxhard',1798521277670,'key_edxaorjaejgsvpof','bot','','','','',0,NULL,0,'',0,0);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798520400000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_edxaorjaejgsvpof',1798520400000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('key:key_lrkduebialhhfafp',1798520400000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('org',1798520400000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798520400000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798520400000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_fhfommmlutjxhard',1798520400000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('663bedde10204917cdebbe3f2',1798521277710,'cap_exceeded','bot','sess_fhfommmlutjxhard','sess:sess_fhfommmlutjxhard','',75000,1);
INSERT INTO "stops" VALUES('663bedde12fa98dac4348ae5f',1798521277722,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_fjqxbrzflcxllniw','6e075e37bde89f5eedfa9854f4580f3710a98dcde1587f7d25e703f0db4ba256','admin','admin',1798521275186,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_lrkduebialhhfafp','total',1000000000,1798521277007,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798520400000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798520400000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL, outcome TEXT NOT NULL DEFAULT '');
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_tpcabydpuzljkogd',1798521277998,'{"id":"wh_tpcabydpuzljkogd","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798521277998,"sealed":"gAAAAABrM0G-0Q0Ku-DAlVSpg1eKxUTE0OuzEDVcsLZ8cIjv20zhe-SyvyML_WXY3PCl6YSUC9BBU1D_uNaRuivfaKG4_IkTC7cntPvJW1OIq8WIkg8eXYEobYh794fFHqS5w-wLrYEw30kZcttDjf1XyZ2BBYFGoQ==","settings_url":""}');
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
