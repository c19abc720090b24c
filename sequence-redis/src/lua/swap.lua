-- Compare-and-swap on the ledger row that Redis keeps when it has no ledger. A success always
-- writes, even the same values, because WAIT confirms nothing after a script that wrote nothing.
--
-- `expiry` is '' for none, and the four old values are '' where there should be no row.
-- Answers 1, 0, or the id of the ledger that has taken the counter over.

local soonest_expiry = redis.call('TIME')[1] * 1000 + 172800000

local function for_key(key, expiry, owner, base, hi, label, ...)
  local h, old = redis.call('HMGET', key, 'owner', 'base', 'hi', 'label', 'ledger'), {...}
  if h[5] and h[5] ~= '' then return h[5] end
  -- A ledger leaves `hi` alone in the hash, as -1 if it gave no block. This must agree with `Rows::read`.
  local has_row = h[1] or (h[3] and h[3] ~= '-1')
  local row = has_row and {h[1] or '0', h[2] or '0', h[3], h[4] or ''} or {'', '', '', ''}
  for i = 1, 4 do
    if row[i] ~= old[i] then return 0 end
  end
  redis.call('HSET', key, 'owner', owner, 'base', base, 'hi', hi, 'label', label)
  -- A row that `raise` makes for a period long past stays for two days from now.
  if expiry ~= '' and not h[1] and redis.call('PTTL', key) <= 60000 then
    redis.call('PEXPIREAT', key, string.format('%.0f', math.max(expiry, soonest_expiry)))
  end
  return 1
end
