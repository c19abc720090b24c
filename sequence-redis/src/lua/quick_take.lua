-- The common case of take.lua, for many counters at once. It changes a counter only when
-- take.lua would have done the same, and leaves everything else to it.
--
-- ARGV: tag, ledger, then for each key: count, the number to stay above, limit ('' for none).
-- Answers the tag, then for each key -1, or twice the first number, plus 1 if this take
-- crossed the mark at which the next block is due.

local answer = {tonumber(ARGV[1])}
for i = 1, #KEYS do
  local h = redis.pcall('HMGET', KEYS[i], 'replid', 'ledger', 'next', 'end', 'due')
  local result = -1
  if h[1] == replid and h[2] == ARGV[2] and #h[4] <= 15 then
    local from, limit = tonumber(h[3]), ARGV[3 * i + 2]
    local last = from + ARGV[3 * i]
    if from >= tonumber(ARGV[3 * i + 1]) and last <= tonumber(h[4]) and (limit == '' or last <= tonumber(limit)) then
      redis.call('HINCRBY', KEYS[i], 'next', ARGV[3 * i])
      local due = tonumber(h[5])
      result = 2 * (from + 1) + ((from < due and last >= due) and 1 or 0)
    end
  end
  answer[i + 1] = result
end
return answer
