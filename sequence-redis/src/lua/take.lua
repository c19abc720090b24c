-- Installs a block, if one is given, then takes `count` numbers from `next + 1 ..= end`.
--
-- A number is served only from a block that the ledger recorded for this very epoch. An epoch
-- never comes back: it is made of the caller's nonce and the server's time, so not even a
-- replayed command can restore one. A replayed install changes nothing, as both ends only rise.
--
-- `ledger`, `expiry` and the block's three values are '' for none. A `count` of 0 only installs.

local now_text = whole(now)

local function for_key(key, nonce, ledger, count, floor, seen, limit, expiry, block_epoch, block_base, block_hi)
  count = tonumber(count)
  local h = redis.call('HMGET', key, 'replid', 'ledger', 'epoch', 'next', 'end', 'hi', 'at', 'from')
  local epoch, next, stop, hi = h[3], h[4] or '-1', h[5] or '-1', h[6] or '-1'

  if h[2] and h[2] ~= '' and h[2] ~= ledger then return {nonce, 'ledger', h[2]} end

  local function start_epoch()
    -- Under a ledger, `hi` keeps the highest block ever installed, for the day the ledger is released.
    if ledger ~= '' then
      hi = max(hi, stop)
      redis.call('HSET', key, 'hi', hi)
    end
    epoch = '1' .. redis.sha1hex(nonce .. ' ' .. time[1] .. ' ' .. time[2]):sub(1, 15)
    next, stop = '-1', '-1'
    redis.call('HSET', key, 'replid', replid, 'ledger', ledger, 'epoch', epoch, 'next', next, 'end', stop, 'due', '-1')
    if expiry ~= '' then
      local keep = math.max(expiry, now + 60000)
      if now + redis.call('PTTL', key) < keep then redis.call('PEXPIREAT', key, whole(keep)) end
    end
  end

  if not epoch or h[2] ~= ledger or (replid ~= '' and h[1] ~= replid) then start_epoch() end
  if replid == 'unknown' or (replid == '' and ledger ~= '') then return {nonce, 'untrusted', max(hi, stop)} end

  local installed = block_epoch == epoch and less(stop, block_hi)
  if installed then next, stop = max(next, block_base), block_hi end

  -- The caller has had a number that this block still offers: the key was rolled back.
  if stop ~= '-1' and less(next, seen) then
    start_epoch()
    installed = false
  end

  local from = max(next, floor)
  local last = add(from, count)
  local served = count > 0 and not less(stop, last) and not less(limit, last)
  local moved = served or (less(next, from) and not less(stop, from))
  if moved then next = served and last or from end
  if installed then
    -- The last three only size and time the next block, so they need not be exact.
    local due = whole(math.ceil((next + stop) / 2))
    redis.call('HSET', key, 'next', next, 'end', stop, 'at', now_text, 'from', next, 'due', due)
  elseif moved then
    redis.call('HSET', key, 'next', next)
  end

  if served then return {nonce, 'served', add(from, 1)} end
  if less(limit, last) then return {nonce, 'exhausted'} end
  return {nonce, 'short', epoch, next, stop, hi, now_text, h[7] or '0', h[8] or next}
end
