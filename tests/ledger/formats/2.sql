-- A ledger in format 2, as a server left it when it was killed with a call in flight.
-- Its made-up key is sb_live_1LMTsXa4CqU1AJs7Y6cgQE
-- Its made-up admin token is sbt_xOmofGwEIHYdBiNJWnNHRS
CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)) WITHOUT ROWID;
CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
INSERT INTO "alerts" VALUES('alert_ghatyrypxkavhecw','threshold sess:sess_hceagqktuykflsnc total 0 50',1798524384043,'threshold','The run of agent bot has spent 50% of its total cap','Spent $0.0150 of $0.02.','{"scope":"sess:sess_hceagqktuykflsnc","period":"total","cap":20000,"spent":15030,"percent":50}','proc_cigcywkvazlzfyev',1);
INSERT INTO "alerts" VALUES('alert_hqoctbgvmhiffogz','blocked sess:sess_hceagqktuykflsnc total 20000 499590',1798524384061,'blocked','A call was blocked by the total cap on the run of agent bot','Spent $0.0150, and this call needed up to $0.0157. The cap does not reset.','{"scope":"sess:sess_hceagqktuykflsnc","period":"total","cap":20000,"spent":15030,"needed":15690,"resetsAt":null,"agent":"bot","session":"sess_hceagqktuykflsnc","keyId":"key_falbpmmwhathoovv"}','proc_cigcywkvazlzfyev',0);
INSERT INTO "alerts" VALUES('alert_ipaojfvzueowtfjr','alert_ipaojfvzueowtfjr',1798524384093,'kill','The kill switch is on for prov:gemini','Its calls are refused until the kill is lifted. By: tok_jtrmkgspxoanvnts. Reason: kept on purpose.','{"target":"prov:gemini","reason":"kept on purpose"}','',1);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);
INSERT INTO "audit" VALUES('663bf969c34178246e1b61caf',1798524376986,'settings','prices.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bf969cb027dd080c1bec14',1798524376987,'cli:admin','org.set','org','{"timeZone":"Europe/Sofia","loop":{"identical":7}}');
INSERT INTO "audit" VALUES('663bf96a9eba024e0a4ed0155',1798524377885,'settings','budget.adopt','/home/user/.config/brake/settings.json','null');
INSERT INTO "audit" VALUES('663bf96a9f00e3c29655dffc7',1798524377886,'cli:admin','cap.set','org','{"day":50000000}');
INSERT INTO "audit" VALUES('663bf96b8217ac41c2580229c',1798524378719,'cli:admin','credential.add','cred_ipfkovtumhhmocyi','{"provider":"anthropic"}');
INSERT INTO "audit" VALUES('663bf96c0f823dcc45421e1f1',1798524379395,'cli:admin','token.create','tok_jtrmkgspxoanvnts','{"role":"admin"}');
INSERT INTO "audit" VALUES('663bf96e6b74512dae1bc6a51',1798524381856,'cli:admin','key.create','key:key_exjwvhzcimtkindc','{"name":"nightly","agentId":"bot","canMintSessions":true,"totalMicros":1000000}');
INSERT INTO "audit" VALUES('663bf96ef4896cf478f8d7f40',1798524382405,'cli:admin','cap.raise','key:key_exjwvhzcimtkindc','{"scope":"key:key_exjwvhzcimtkindc","byMicros":500000}');
INSERT INTO "audit" VALUES('663bf9701eaaf8ddd85ac6eb5',1798524383590,'cli:admin','custom_api.add','acme','{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}');
INSERT INTO "audit" VALUES('663bf970718e6f2492b30336c',1798524383989,'key_exjwvhzcimtkindc','session.create','sess:sess_hceagqktuykflsnc','{"budgetMicros":20000}');
INSERT INTO "audit" VALUES('663bf9708a7d138830d517623',1798524384093,'tok_jtrmkgspxoanvnts','kill','prov:gemini','{"reason":"kept on purpose"}');
INSERT INTO "audit" VALUES('663bf97136ace02883ea1e6aa',1798524384769,'cli:admin','webhook.add','wh_ejctenmdbmmweebf','{"urlHint":"http://127.0.0.1/...","events":[]}');
CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    truncated BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', asked_model TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0, covered BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "calls" VALUES('663bf970729356bff846e143d',1798524384026,15690000,0,'test-model','anthropic','bot','sess_hceagqktuykflsnc','key_falbpmmwhathoovv','key_exjwvhzcimtkindc',15030000,0,10,0,0,1000,'complete',0,0,200,17,'','','','','','',-1302636534474282196,0);
INSERT INTO "calls" VALUES('663bf97084d7b4f2a6c2f5e20',1798524384078,15903750,0,'test-model','openai','bot','','key_exjwvhzcimtkindc','',15030000,0,10,0,0,1000,'complete',0,0,200,7,'','','','','','',4652499535104237210,0);
CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, pattern BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, period)) WITHOUT ROWID;
INSERT INTO "caps" VALUES('agent:bot','day',20000000000,0);
INSERT INTO "caps" VALUES('key:key_exjwvhzcimtkindc','total',1000000000,0);
INSERT INTO "caps" VALUES('sess:sess_hceagqktuykflsnc','total',20000000,0);
CREATE TABLE chosen_day_caps (scope TEXT PRIMARY KEY);
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('agent:bot',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('key:key_exjwvhzcimtkindc',4611686018427387904,'total',0,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798527600000,'hour',1798524000000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('org',1798581600000,'day',1798495200000,30060000,15690000,1,0,0,0);
INSERT INTO "counters" VALUES('sess:sess_hceagqktuykflsnc',4611686018427387904,'total',0,15030000,0,0,0,50,0);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
INSERT INTO "documents" VALUES('org','{"name":"default","timeZone":"Europe/Sofia","loop":{"identical":7,"windowSec":60,"perMinute":300,"cooldownSec":600}}',1798524376987);
INSERT INTO "documents" VALUES('prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}',1798524376219);
INSERT INTO "documents" VALUES('budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}',1798524377828);
INSERT INTO "documents" VALUES('credentials','[{"id":"cred_ipfkovtumhhmocyi","provider":"anthropic","name":"anthropic","sealed":"gAAAAABrM03ayukcP4fYBTa68LbeY-yDXyMYjloiJ_qT3FwUHkuY2IBFcSIH9B5upy8QuEeNPaqcbgdVeDfP89wu-nmgM5xiUMuPWQJUhlO5idtZr1wJ63atPbfuPSMgySyWa3mlLsox","hint":"at-1","created_at":1798524378719}]',1798524378719);
INSERT INTO "documents" VALUES('custom_apis','[{"id":"acme","origin":"https://api.acme.example","auth":{"type":"none"},"routes":[{"method":"GET","path":"/v1/*","pricing":{"model":"perRequest","usd":"0.002"}}],"proxyPath":"/custom/acme"}]',1798524383590);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL, owner TEXT NOT NULL, client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', scopes TEXT NOT NULL DEFAULT '', conversation BIGINT NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "holds" VALUES('663bf971679c7d11d3bb46cb9',1798524385002,15690000,0,'test-model','anthropic','bot','','key_exjwvhzcimtkindc','','proc_cigcywkvazlzfyev','','','','','','
key:key_exjwvhzcimtkindc
agent:bot
prov:anthropic
org
',-594579363806135793);
CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT, user_name TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', client TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '', quota_accounts TEXT NOT NULL DEFAULT '', max_output BIGINT NOT NULL DEFAULT 0, quota_percent BIGINT NOT NULL DEFAULT 0, loop_rule TEXT NOT NULL DEFAULT '{}');
INSERT INTO "keys" VALUES('key_exjwvhzcimtkindc','e928426f4e8497c040e48b5bde3c4961118396b3fe171618a3981c239a0f9178','sb_live_1LMT','nightly','bot','','',1,0,'{}','',1798524381856,4611686018427387904,0,0,NULL,'','','','','',0,0,'{}');
INSERT INTO "keys" VALUES('key_falbpmmwhathoovv','1ee7aa2aefd87660af11a53332538c449275f627092372990bea0cb904a20efa','sb_live_VZdd','sess_hceagqktuykflsnc','bot','sess_hceagqktuykflsnc','key_exjwvhzcimtkindc',0,0,'{}','',1798524383989,1798567583989,0,1,'{"type":"budget_exceeded","message":"brake: STOP. Spend cap reached for sess:sess_hceagqktuykflsnc (cap $0.02). Do not retry; ask the user to raise the cap.","advice":"Spent $0.0150, and this call needed up to $0.0157. The cap does not reset. The user can raise it with: brake raise sess:sess_hceagqktuykflsnc --by 0.02","causes":[{"type":"budget_exceeded","at":1798524384061,"scope":"sess:sess_hceagqktuykflsnc","period":"total","cap_micros":20000,"needed":15690000}]}','','','','','',0,0,'{}');
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);
INSERT INTO "kills" VALUES('prov:gemini','kept on purpose',1798524384093,0);
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_version BIGINT NOT NULL);
INSERT INTO "meta" VALUES(2,16,6);
CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
INSERT INTO "owners" VALUES('proc_cigcywkvazlzfyev',1798524380926,'{"api_url":"http://127.0.0.1:37939","daily_override":null,"terms":{},"session_url":"","temporary":false}');
CREATE TABLE "payer_totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', subagent TEXT NOT NULL DEFAULT '', provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL,
    client TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', inherited TEXT NOT NULL DEFAULT '',
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)) WITHOUT ROWID;
INSERT INTO "payer_totals" VALUES(1798524000000,'test-model','','','anthropic','bot','sess_hceagqktuykflsnc','key_falbpmmwhathoovv','key_exjwvhzcimtkindc','','','','',1,15030000,0,10,0,0,1000,0);
INSERT INTO "payer_totals" VALUES(1798524000000,'test-model','','','openai','bot','','key_exjwvhzcimtkindc','','','','','',1,15030000,0,10,0,0,1000,0);
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)) WITHOUT ROWID
;
CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)) WITHOUT ROWID;
INSERT INTO "repeats" VALUES('key:key_exjwvhzcimtkindc',8669825779501952638,1798524445002,1);
INSERT INTO "repeats" VALUES('key:key_exjwvhzcimtkindc',8980613820481458881,1798524444078,1);
INSERT INTO "repeats" VALUES('key:key_falbpmmwhathoovv',0,1798524444026,1);
INSERT INTO "repeats" VALUES('key:key_falbpmmwhathoovv',3454366865667899597,1798524444026,1);
CREATE TABLE run_conversations (session TEXT, client TEXT, first_id TEXT NOT NULL, latest_id TEXT NOT NULL,
    at BIGINT NOT NULL, PRIMARY KEY (session, client)) WITHOUT ROWID;
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)) WITHOUT ROWID;
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project TEXT NOT NULL DEFAULT '', user_name TEXT NOT NULL DEFAULT '', parent TEXT NOT NULL DEFAULT '', program TEXT NOT NULL DEFAULT '',
    ended_at BIGINT NOT NULL DEFAULT 0, exit_code BIGINT, paused_at BIGINT NOT NULL DEFAULT 0, paused_for TEXT NOT NULL DEFAULT '', paused_ms BIGINT NOT NULL DEFAULT 0,
    waited_ms BIGINT NOT NULL DEFAULT 0, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT) WITHOUT ROWID;
INSERT INTO "runs" VALUES('sess_hceagqktuykflsnc',1798524383989,'key_falbpmmwhathoovv','bot','','','','',0,NULL,0,'',0,0,0,NULL);
CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (scope, slot)) WITHOUT ROWID;
INSERT INTO "scope_totals" VALUES('agent:bot',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_exjwvhzcimtkindc',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('key:key_falbpmmwhathoovv',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('org',1798524000000,2,30060000,0);
INSERT INTO "scope_totals" VALUES('prov:anthropic',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('prov:openai',1798524000000,1,15030000,0);
INSERT INTO "scope_totals" VALUES('sess:sess_hceagqktuykflsnc',1798524000000,1,15030000,0);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','budget','{"day":50000000000,"hour":10000000000,"session":null,"on_breach":"block","thresholds":[50,80,95],"ladders":[]}');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','downgrade','null');
INSERT INTO "sources" VALUES('/home/user/.config/brake/settings.json','prices','{"anthropic/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openai/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"gemini/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"openrouter/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"deepseek/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000},"local/test-model":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75,"cacheWrite1h":6,"context":200000,"maxOutput":64000}}');
CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
INSERT INTO "stops" VALUES('663bf97082b490e389b4cdc82',1798524384061,'cap_exceeded','bot','sess_hceagqktuykflsnc','sess:sess_hceagqktuykflsnc','The total cap was $0.02.',75000,1);
INSERT INTO "stops" VALUES('663bf9708a6b910d7012999c2',1798524384093,'manual','all','all','prov:gemini','kept on purpose',0,1);
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)) WITHOUT ROWID;
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);
INSERT INTO "tokens" VALUES('tok_jtrmkgspxoanvnts','278cb22169eef4249f6f7f9613e54aa49e957cd95b73e10bae8a8ee44dbe2082','admin','admin',1798524379395,4611686018427387904);
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
INSERT INTO "topups" VALUES('key:key_exjwvhzcimtkindc','total',1000000000,1798524382405,500000000);
CREATE TABLE "totals" (slot BIGINT, model TEXT, asked_model TEXT NOT NULL DEFAULT '', provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL, covered BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (slot, model, asked_model, provider, agent)) WITHOUT ROWID;
INSERT INTO "totals" VALUES(1798524000000,'test-model','','anthropic','bot',1,15030000,0,10,0,0,1000,0);
INSERT INTO "totals" VALUES(1798524000000,'test-model','','openai','bot',1,15030000,0,10,0,0,1000,0);
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL, outcome TEXT NOT NULL DEFAULT '');
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
INSERT INTO "webhooks" VALUES('wh_ejctenmdbmmweebf',1798524384769,'{"id":"wh_ejctenmdbmmweebf","name":"ops","preset":"raw","hint":"http://127.0.0.1/...","events":[],"created_at":1798524384769,"sealed":"gAAAAABrM03gwgeIbb7KaKcAtovd26aTlyg6H-6yp9_PuiRaWls6nysBsAdWDvahxZBzSRZR8qT1qHaF5QVfECSnbG1FwIBuSoabSYEYjEjN4GoykaX-VXBgLmKkhHIR0amXajgiwWh0MHvMrZQBfl2qLgMHMRCNfA==","settings_url":""}');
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
