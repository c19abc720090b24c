-- Compare-and-swap on the ledger row that Redis keeps when it has no ledger. A success always
-- writes, even the same values, because WAIT confirms nothing after a script that wrote nothing.
--
-- ARGV: expiry ('' for none), the new owner, base, hi and label, then the old four, if any.
-- Answers 1, 0, or the id of the ledger that has taken the counter over.

local key, expiry = KEYS[1], tonumber(ARGV[1])
local h = redis.call('HMGET', key, 'owner', 'base', 'hi', 'label', 'ledger')
if h[5] and h[5] ~= '' then return h[5] end
for i = 1, 4 do
  if h[i] ~= (ARGV[5 + i] or false) then return 0 end
end
redis.call('HSET', key, 'owner', ARGV[2], 'base', ARGV[3], 'hi', ARGV[4], 'label', ARGV[5])
-- A row that `raise` makes for a period long past stays for two days from now.
if expiry and not h[1] and redis.call('PTTL', key) <= 60000 then
  redis.call('PEXPIREAT', key, string.format('%.0f', math.max(expiry, redis.call('TIME')[1] * 1000 + 172800000)))
end
return 1
