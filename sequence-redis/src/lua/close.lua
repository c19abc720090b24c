-- Ends the counter's epoch, as lift.lua does. Answers that epoch and the last number that it has
-- served, or nil unless this server can be trusted to know.

local key = KEYS[1]
local h = redis.call('HMGET', key, 'replid', 'next', 'end', 'ledger', 'hi', 'epoch')
if not h[1] then return false end
if h[4] ~= '' then redis.call('HSET', key, 'hi', max(h[5] or '-1', h[3])) end
redis.call('HDEL', key, 'replid', 'epoch', 'next', 'end', 'due')
return h[1] == replid and replid ~= '' and replid ~= 'unknown' and {h[6], h[2]}
