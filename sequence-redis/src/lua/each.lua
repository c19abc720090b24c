
-- Calls `for_key` for each key, with an equal share of ARGV. A key that fails gets its error as its answer.
local answers, width = {}, #ARGV / #KEYS
for i, key in ipairs(KEYS) do
  local ok, answer = pcall(for_key, key, unpack(ARGV, (i - 1) * width + 1, i * width))
  answers[i] = ok and answer or {err = type(answer) == 'table' and answer.err or tostring(answer)}
end
return answers
