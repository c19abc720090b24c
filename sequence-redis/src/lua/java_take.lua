-- Takes `count` numbers from a key that Java nodes share: decimal text, the last number issued.
--
-- A serial's key has no date in it; it counts for the day on the server's clock, because that
-- clock expires it. So it is served only to a caller whose day is the same.
--
-- ARGV: tag, count (0: only lift to the floor), floor, seen, limit, kind, day's start, day's end.

local key, tag, count, floor, seen, limit = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5]
local kind, starts, ends = ARGV[6], tonumber(ARGV[7]), tonumber(ARGV[8])

local value = redis.pcall('GET', key)
if type(value) == 'table' then
  if string.find(value.err, 'WRONGTYPE', 1, true) then return {tag, 'foreign'} end
  return value
end
if value and value ~= '0' and value ~= '-1' and not (string.find(value, '^[1-9]%d*$') and #value <= 19) then
  return {tag, 'foreign'}
end

local left = redis.call('PTTL', key)
if kind == 'serial' then
  if now < starts or now >= ends - 1 then return {tag, 'skew', whole(now)} end
  -- Midnight in another zone is a whole number of quarter hours away.
  local apart = math.abs(now + left - (ends - 1))
  if left > 0 and apart > 60000 and (apart + 50) % 900000 < 100 then return {tag, 'zone', whole(apart)} end
elseif kind == 'daily' and not value and now >= ends then
  return {tag, 'skew', whole(now)}
end
if less(value or '-1', seen) then return {tag, 'lost'} end

local from = max(value or '-1', floor)
local last = add(from, count)
if less(limit, last) then return {tag, 'exhausted'} end
redis.call('SET', key, last, 'KEEPTTL')
if kind == 'serial' then
  redis.call('PEXPIREAT', key, whole(ends - 1))
elseif kind == 'daily' and left < 0 then
  -- 24 hours, as in Java, unless a long day needs more.
  redis.call('PEXPIREAT', key, whole(math.max(now + 86400000, ends)))
end
return {tag, 'served', count > 0 and add(from, 1) or last}
