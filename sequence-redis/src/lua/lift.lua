-- After this script the counter serves nothing up to ARGV[1]. If the installed block reaches
-- that far, it skips ahead within it and answers `next`. Otherwise, and when ARGV[1] is '',
-- it ends the epoch, so that no install still on its way can land, and answers nil.

local key, number = KEYS[1], ARGV[1]
local h = redis.call('HMGET', key, 'replid', 'next', 'end', 'ledger', 'hi')
if not h[1] then return false end
if number ~= '' and h[1] == replid and not less(h[3], number) then
  local next = max(h[2], number)
  redis.call('HSET', key, 'next', next)
  return next
end
if h[4] ~= '' then redis.call('HSET', key, 'hi', max(h[5] or '-1', h[3])) end
redis.call('HDEL', key, 'replid', 'epoch', 'next', 'end', 'due')
return false
