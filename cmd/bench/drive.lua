-- Gives each of wrk's threads one replica and a file of request bodies, one a line.
-- args: the token, the folder of bodies, then each replica's port.
local threads = 0

function setup(thread)
  thread:set("number", threads)
  threads = threads + 1
end

function init(args)
  wrk.thread.addr = wrk.lookup(wrk.host, args[3 + number])[1]
  bodies = assert(io.open(args[2] .. "/" .. number))
  head = "POST " .. wrk.path .. " HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer " .. args[1] .. "\r\nContent-Length: "
end

function request()
  local body = bodies:read("*l")
  if not body then -- the audit refuses a run that comes to this, unless nothing is stored
    bodies:seek("set")
    body = bodies:read("*l")
  end
  return head .. #body .. "\r\n\r\n" .. body
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("\nresult %d %d %d %d %d\n", summary.requests, e.connect + e.read + e.write + e.status + e.timeout,
    summary.duration, latency:percentile(50), latency:percentile(99)))
end
