-- Only a primary serves, and only from a block installed under its current replication id.
-- That id changes on every restart and promotion, which is when Redis may have lost writes.
-- `replid` is '' on a server that denies INFO to scripts. It is 'unknown' on one without Redis's
-- kind of replication, with its second id and backlog: Dragonfly keeps its id over a promotion.

local replid = ''
local info = redis.pcall('INFO', 'replication')
if type(info) == 'string' then
  if not string.find(info, 'role:master', 1, true) then
    return redis.error_reply('READONLY this server is not a primary')
  end
  local _, at = string.find(info, 'master_replid:', 1, true)
  local is_redis = at and string.find(info, 'master_replid2:', at, true) and string.find(info, 'repl_backlog_active:', at, true)
  replid = is_redis and string.sub(info, at + 1, at + 40) or 'unknown'
end

