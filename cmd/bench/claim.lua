-- Pays any number of users from one envelope, with one read and one write of one hash.
-- KEYS[1]: the envelope. Its field "" is the fund; every other field is a user's claim.
-- ARGV: total, shares, a random seed, the turn (time and replica), then the users.
-- Returns a string per user: "w" (won) or "r" (repeat) and the packed claim, or "e" (empty).
local count = #ARGV - 4
local stored = redis.call('HMGET', KEYS[1], '', unpack(ARGV, 5))
local remaining, claimed, shares = tonumber(ARGV[1]), 0, tonumber(ARGV[2])
if stored[1] then remaining, claimed = struct.unpack('<dd', stored[1]) end
math.randomseed(tonumber(ARGV[3]))

local pack, random, floor, turn = struct.pack, math.random, math.floor, ARGV[4]
local replies, writes, written, drawn = {}, {}, 0, {}
for i = 1, count do
  local user = ARGV[4 + i]
  local claim = stored[i + 1] or drawn[user]
  if claim then
    replies[i] = 'r' .. string.sub(claim, 2)
  elseif claimed == shares then
    replies[i] = 'e'
  else
    local left, cents = shares - claimed, remaining
    if left > 1 then cents = 1 + floor(random() * 2 * (remaining - left) / left) end
    remaining, claimed = remaining - cents, claimed + 1
    claim = pack('<c1ddc0', 'w', cents, claimed, turn)
    replies[i], drawn[user] = claim, claim
    writes[written + 1], writes[written + 2], written = user, claim, written + 2
  end
end
if written > 0 then redis.call('HSET', KEYS[1], '', pack('<dd', remaining, claimed), unpack(writes)) end
return replies
