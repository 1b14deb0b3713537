-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_Pnlbl2qNO9XTRPo7pMdpSC
-- Its made-up admin token is sbt_1wUPobclz9qvG5tmVYFoS2
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_uvvsaftxmfsizniz','threshold sess:sess_gyjqwttqvvoqxqsl total 0 50',1798525515539,'threshold','The run of agent bot has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_gyjqwttqvvoqxqsl","period":"total","cap":20000,"spent":15030,"percent":50}','proc_nrgkjxdklqasymdz',1);
INSERT INTO "alerts" VALUES('alert_gvlqpwjfuxrrxumf','blocked sess:sess_gyjqwttqvvoqxqsl total 20000 499590',1798525515591,'blocked','A call was blocked by the total cap on the run of agent bot','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_gyjqwttqvvoqxqsl","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_gyjqwttqvvoqxqsl","keyId":"key_rlzbxsalbackxwxc"}','proc_nrgkjxdklqasymdz',0);
INSERT INTO "alerts" VALUES('alert_tsfjfusthwfqeaah','alert_tsfjfusthwfqeaah',1798525515721,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_mvkmnqvyrnnwlumg. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663bfda21bacf6bc13ef1b57f',1798525509810,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bfda2247497ae39091dfd0',1798525509811,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('663bfda2a70fdb91e7ed8b55d',1798525510381,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bfda2a8a658893164def28',1798525510388,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('663bfda372601447eac4bbebe',1798525511054,'cli:admin','credential.add','cred_siaqmiegqghmgoqv','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('663bfda3f940928f6abf3008c',1798525511766,'cli:admin','token.create','tok_mvkmnqvyrnnwlumg','{"role":"admin"}');
INSERT INTO "audit" VALUES('663bfda5c4af6125dfcc6392c',1798525513643,'cli:admin','key.create','key:key_vdhdcuzfwgqhkibc','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663bfda65c2c6f74c5d5e9a12',1798525514265,'cli:admin','cap.raise','key:key_vdhdcuzfwgqhkibc','{"scope":"key:key_vdhdcuzfwgqhkibc","byMicros":500000}');
INSERT INTO "audit" VALUES('663bfda7559ed9199d83886dd',1798525515205,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('663bfda76d7affc4698ed4b8d',1798525515383,'key_vdhdcuzfwgqhkibc','session.create','sess:sess_gyjqwttqvvoqxqsl','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663bfda7bec60a0e13d56c9da',1798525515721,'tok_mvkmnqvyrnnwlumg','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663bfda87932d56c87f51eb4f',1798525516474,'cli:admin','webhook.add','wh_wpndyvkdwiwwgjbk','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('663bfda7702cb17a6daf2603d',1798525515481,15690000,0,'test-model','anthropic','bot','sess_gyjqwttqvvoqxqsl','key_rlzbxsalbackxwxc','key_vdhdcuzfwgqhkibc',15030000,0,10,0,0,1000,'complete',0,0,200,58,'','','','','','',6963559792117031437,0);
INSERT INTO "calls" VALUES('663bfda7a83fdfe4eec4e6cee',1798525515665,15903750,0,'test-model','openai','bot','','key_vdhdcuzfwgqhkibc','',15030000,0,10,0,0,1000,'complete',0,0,200,17,'','','','','','',-2467821864731211921,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_vdhdcuzfwgqhkibc','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_gyjqwttqvvoqxqsl','total',20000000,0);
CREATE TABLE chosen_day_caps (scope TEXT PRIMARY KEY);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_vdhdcuzfwgqhkibc',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798527600000,'hour',1798524000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_gyjqwttqvvoqxqsl',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798525509811);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798525509092);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798525510296);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_siaqmiegqghmgoqv","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrM1JHX1gmuLqclBflAPVWkbms32lOV1YsyijzeSJc9YiGoDl0IMeNAK85iqIZPECQ9j7lvJXFkB6e-cP7okSzyw7oQ3ESxGmHn56hR-PIC-sx1jsoVbSctcArpOpwcm1r1eSu","hint":"at-1","created_at":1798525511054}]',1798525511054);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798525515205);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663bfda87eebab9b06248bbdb',1798525516510,15690000,0,'test-model','anthropic','bot','','key_vdhdcuzfwgqhkibc','','proc_nrgkjxdklqasymdz','','','','','','
key:key_vdhdcuzfwgqhkibc
agent:bot
prov:anthropic
org
',-8473317018940923672);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', client TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', quota_accounts TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_vdhdcuzfwgqhkibc','21a36311dc694c4ac59ab23d8ea6c4994a3efdd017e28d6eb529a4f03171dead','sb_live_Pnlb','nightly','bot','','',1,0,'{}','',1798525513643,4611686018427387904,0,0,NULL,'','','','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_rlzbxsalbackxwxc','ea0a10c6d7cc57fd970678a509ed534e8a420ec21b1dcf59cab3db86a6d5ada0','sb_live_dtvH','sess_gyjqwttqvvoqxqsl','bot','sess_gyjqwttqvvoqxqsl','key_vdhdcuzfwgqhkibc',0,0,'{}','',1798525515383,1798568715383,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_gyjqwttqvvoqxqsl (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_gyjqwttqvvoqxqsl --by 0.02","causes":[{"type":"budget_exceeded","at":1798525515591,"scope":"sess:sess_gyjqwttqvvoqxqsl","period":"total","cap_micros":20000,"needed":15690000}]}','','','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798525515721,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_nrgkjxdklqasymdz',1798525512558,'{"api_url":"http://127.0.0.1:37585","daily_override":null,"terms":{},"session_url":"","temporary":false}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798524900000,'test-model','','','anthropic','bot','sess_gyjqwttqvvoqxqsl','key_rlzbxsalbackxwxc','key_vdhdcuzfwgqhkibc','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798524900000,'test-model','','','openai','bot','','key_vdhdcuzfwgqhkibc','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_rlzbxsalbackxwxc',-5399647947088594861,1798525575481,1);
INSERT INTO "repeats" VALUES('key:key_rlzbxsalbackxwxc',0,1798525575481,1);
INSERT INTO "repeats" VALUES('key:key_vdhdcuzfwgqhkibc',-1024816546638333615,1798525576510,1);
INSERT INTO "repeats" VALUES('key:key_vdhdcuzfwgqhkibc',-463898194322085150,1798525575665,1);
CREATE TABLE run_conversations (session TEXT, client TEXT, first_id TEXT NOT NULL, latest_id TEXT NOT NULL,
    at BIGINT NOT NULL, PRIMARY KEY (session, client)) WITHOUT ROWID;
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_labels (label TEXT, run_at BIGINT, run TEXT, PRIMARY KEY (label, run_at, run)) WITHOUT ROWID;
INSERT INTO "run_labels" VALUES('agent:bot',1798525515383,'sess_gyjqwttqvvoqxqsl');
INSERT INTO "run_labels" VALUES('key:key_rlzbxsalbackxwxc',1798525515383,'sess_gyjqwttqvvoqxqsl');
INSERT INTO "run_labels" VALUES('key:key_vdhdcuzfwgqhkibc',1798525515383,'sess_gyjqwttqvvoqxqsl');
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_gyjqwttqvvoqxqsl',1798525515383,'key_rlzbxsalbackxwxc','bot','','','','',0,NULL,0,'',0,0,0,NULL);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798524900000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_rlzbxsalbackxwxc',1798524900000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('key:key_vdhdcuzfwgqhkibc',1798524900000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('org',1798524900000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798524900000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798524900000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_gyjqwttqvvoqxqsl',1798524900000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('663bfda79f1f8751ffc7b8b2d',1798525515591,'cap_exceeded','bot','sess_gyjqwttqvvoqxqsl','sess:sess_gyjqwttqvvoqxqsl','The total cap was $0.02.',75000,1);
INSERT INTO "stops" VALUES('663bfda7beb10e6cf87c1af19',1798525515721,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_mvkmnqvyrnnwlumg','e6f8524fef8ae3589ea35b76acbba17d44a49cea16be0169543e6495785f6ef2','admin','admin',1798525511766,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_vdhdcuzfwgqhkibc','total',1000000000,1798525514265,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798524900000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798524900000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL, outcome TEXT NOT NULL DEFAULT '');
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_wpndyvkdwiwwgjbk',1798525516474,'{"id":"wh_wpndyvkdwiwwgjbk","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798525516474,"sealed":"gAAAAABrM1JMzxN6MDzwGtyCQfF2aPPMFagS22nEIPZCUdP9ttfJ-VDAnKzq-cOJ0dWeWGVOyR2fA645uHPCyXQrrrpT2FPIN0XhHm6Ky_N33-hByjvSEYneIOtQQIn7dq7noUVAuymZAiC2a6gYTwIwu196pdZSTw==","settings_url":""}');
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
