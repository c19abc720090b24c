-- Lua's numbers are doubles, exact only to 2^53, so counters stay decimal text: '-1' and up.

local function less(a, b)
  if a == '-1' or b == '-1' then return b ~= '-1' end
  if #a ~= #b then return #a < #b end
  local high_a, high_b = tonumber(a:sub(1, -16)) or 0, tonumber(b:sub(1, -16)) or 0
  if high_a ~= high_b then return high_a < high_b end
  return tonumber(a:sub(-15)) < tonumber(b:sub(-15))
end

local function max(a, b)
  return less(a, b) and b or a
end

local function whole(number)
  return string.format('%.0f', number)
end

-- `count` is a Lua number below 10^15.
local function add(a, count)
  if #a <= 15 then return whole(tonumber(a) + count) end
  local high, low = tonumber(a:sub(1, -16)), tonumber(a:sub(-15)) + count
  if low >= 1e15 then high, low = high + 1, low - 1e15 end
  return string.format('%.0f%015.0f', high, low)
end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

