-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_5ZO7x34JtnibynEr8XzCbj
-- Its made-up admin token is sbt_zjRB7ux8bNv4D4XzZ6U45v
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_pmxzdprqlrhwjobg','threshold sess:sess_cyqkssmmvljpmrsk total 0 50',1798521127513,'threshold','sess:sess_cyqkssmmvljpmrsk has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_cyqkssmmvljpmrsk","period":"total","cap":20000,"spent":15030,"percent":50}','proc_bbaionxpfbpyfeqy',1);
INSERT INTO "alerts" VALUES('alert_ctxrdjnyleeblztt','blocked sess:sess_cyqkssmmvljpmrsk total 20000 499589',1798521127517,'blocked','A call was blocked by the total cap on sess:sess_cyqkssmmvljpmrsk','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_cyqkssmmvljpmrsk","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_cyqkssmmvljpmrsk","keyId":"key_ewhyyazpyqjrvxpi"}','proc_bbaionxpfbpyfeqy',1);
INSERT INTO "alerts" VALUES('alert_hxrybfkynbkbvfyi','alert_hxrybfkynbkbvfyi',1798521127535,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_hdrblnofadwkeanb. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663bed4c081bccbd97921d64a',1798521124585,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bed4c0b9ae6b00aa150542',1798521124586,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('663bed4c77aa6f5f3b2f3da7f',1798521125042,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bed4c78080ef1d2f5f3462',1798521125044,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('663bed4cdbaa1c320466779fd',1798521125358,'cli:admin','credential.add','cred_kyuhbvykvgztoqjy','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('663bed4d243b3b39970b9264c',1798521125749,'cli:admin','token.create','tok_hdrblnofadwkeanb','{"role":"admin"}');
INSERT INTO "audit" VALUES('663bed4e14cd275b7f96a19a9',1798521126734,'cli:admin','key.create','key:key_xtqdxarfkzievebg','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663bed4e4f2f4d1a5ce1edc63',1798521126973,'cli:admin','cap.raise','key:key_xtqdxarfkzievebg','{"scope":"key:key_xtqdxarfkzievebg","byMicros":500000}');
INSERT INTO "audit" VALUES('663bed4eaa431c73bfc79cf39',1798521127329,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('663bed4ecc50a1c5bfc1be629',1798521127486,'key_xtqdxarfkzievebg','session.create','sess:sess_cyqkssmmvljpmrsk','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663bed4ed8501d345a890edd5',1798521127535,'tok_hdrblnofadwkeanb','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663bed4f13012c7b6da3936d9',1798521127765,'cli:admin','webhook.add','wh_bdckxgmdaxnsfqzj','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('663bed4ecce4f751fa5a541d9',1798521127506,15690000,0,'test-model','anthropic','bot','sess_cyqkssmmvljpmrsk','key_ewhyyazpyqjrvxpi','key_xtqdxarfkzievebg',15030000,0,10,0,0,1000,'complete',0,0,200,7,'','','','','','',0,0);
INSERT INTO "calls" VALUES('663bed4ed46cb51c429b56b87',1798521127523,15903750,0,'test-model','openai','bot','','key_xtqdxarfkzievebg','',15030000,0,10,0,0,1000,'complete',0,0,200,5,'','','','','','',0,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_xtqdxarfkzievebg','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_cyqkssmmvljpmrsk','total',20000000,0);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_xtqdxarfkzievebg',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798524000000,'hour',1798520400000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_cyqkssmmvljpmrsk',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798521124586);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798521124289);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798521124990);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_kyuhbvykvgztoqjy","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrM0El-0US-FZtLcrZLpJJmsRxMKZCcX3mw4xxQki9t1wucLofQQE30FfbLyiHjOlLMqUp5MeRAvI6QCTNmsiUTVG0AIdfoPwc1Jv4BnvC_cphbCuAOdgBy4BEz6p3h9zw1gXH","hint":"at-1","created_at":1798521125358}]',1798521125358);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798521127329);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663bed4f203a7695b927e3cb4',1798521127831,15690000,0,'test-model','anthropic','bot','','key_xtqdxarfkzievebg','','proc_bbaionxpfbpyfeqy','','','','','','
key:key_xtqdxarfkzievebg
agent:bot
prov:anthropic
org
',0);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', quota_accounts TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_xtqdxarfkzievebg','544ef2792f5c599e6265c15b68e1fa96256bdc0f2707926bd71092ccd8e6930b','sb_live_5ZO7','nightly','bot','','',1,0,'{}','',1798521126734,4611686018427387904,0,0,NULL,'','','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_ewhyyazpyqjrvxpi','4e74eae56097e43c90186d6a773c2d55f83ca09cdebf4808275a601932bfeaa9','sb_live_cPOv','sess_cyqkssmmvljpmrsk','bot','sess_cyqkssmmvljpmrsk','key_xtqdxarfkzievebg',0,0,'{}','',1798521127486,1798564327486,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_cyqkssmmvljpmrsk (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_cyqkssmmvljpmrsk --by 5","causes":[{"type":"budget_exceeded","at":1798521127517,"scope":"sess:sess_cyqkssmmvljpmrsk","period":"total","cap_micros":20000,"needed":15690000}]}','','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798521127535,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_bbaionxpfbpyfeqy',1798521126426,'{"api_url":"http://127.0.0.1:36197","daily_override":null,"terms":{},"session_url":"","temporary":false}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798520400000,'test-model','','','anthropic','bot','sess_cyqkssmmvljpmrsk','key_ewhyyazpyqjrvxpi','key_xtqdxarfkzievebg','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798520400000,'test-model','','','openai','bot','','key_xtqdxarfkzievebg','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_ewhyyazpyqjrvxpi',0,1798521187506,1);
INSERT INTO "repeats" VALUES('key:key_ewhyyazpyqjrvxpi',3623498399056016574,1798521187506,1);
INSERT INTO "repeats" VALUES('key:key_xtqdxarfkzievebg',-3540166435938850665,1798521187523,1);
INSERT INTO "repeats" VALUES('key:key_xtqdxarfkzievebg',819489072261445153,1798521187831,1);
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_cyqkssmmvljpmrsk',1798521127486,'key_ewhyyazpyqjrvxpi','bot','','','','',0,NULL,0,'',0,0);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798520400000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_ewhyyazpyqjrvxpi',1798520400000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('key:key_xtqdxarfkzievebg',1798520400000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('org',1798520400000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798520400000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798520400000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_cyqkssmmvljpmrsk',1798520400000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('663bed4ed3f07187fc82b18a8',1798521127517,'cap_exceeded','bot','sess_cyqkssmmvljpmrsk','sess:sess_cyqkssmmvljpmrsk','',75000,1);
INSERT INTO "stops" VALUES('663bed4ed8392289a842df067',1798521127535,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_hdrblnofadwkeanb','8ec593dcaa465ca7dd113df1b82582a83b203feafe33976b34a2b5dd371d91d1','admin','admin',1798521125749,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_xtqdxarfkzievebg','total',1000000000,1798521126973,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798520400000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798520400000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL, outcome TEXT NOT NULL DEFAULT '');
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_bdckxgmdaxnsfqzj',1798521127765,'{"id":"wh_bdckxgmdaxnsfqzj","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798521127765,"sealed":"gAAAAABrM0En1oK8bjtlYwqQpgnH-MPM0MUBIUjDcflFdpJGfTmgcD-FngUSpJ8ZjUD8TEE9B7N1-2AWxL0YA8YxiEbD3pDy_d8or0UGf_2pUU7lmI0UiQLcRvxFNga9KErhavJSXNRpoUjKF8aMkCYZNiT2d74rhg==","settings_url":""}');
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
