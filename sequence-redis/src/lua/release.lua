-- Hands one record back from a ledger to Redis's own row. Its mark never falls: it becomes the
-- highest of the row, the installed block and the ledger's record.
--
-- ARGV: expiry ('' for none), then the ledger's owner, base, hi and label.

local key, expiry = KEYS[1], tonumber(ARGV[1])
local h = redis.call('HMGET', key, 'hi', 'end')
local hi = max(ARGV[4], max(h[1] or '-1', h[2] or '-1'))
redis.call('HDEL', key, 'replid', 'ledger', 'epoch', 'next', 'end', 'due')
redis.call('HSET', key, 'owner', ARGV[2], 'base', ARGV[3], 'hi', hi, 'label', ARGV[5])
if expiry and redis.call('PTTL', key) <= 60000 then
  redis.call('PEXPIREAT', key, whole(math.max(expiry, now + 172800000)))
end
return 1
