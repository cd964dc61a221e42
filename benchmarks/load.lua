-- Posts the body in file 1 to the paths in file 3, in turn, and counts replies that lack the text in file 2.
local function read(path) return io.open(path, "rb"):read("*a") end
local requests, sent, worker = {}, 0, nil
wrong = 0

function setup(thread) worker = thread end

function init(files)
  expected = read(files[2])
  for path in io.lines(files[3]) do table.insert(requests, wrk.format("POST", path, nil, read(files[1]))) end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, headers, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"rate": %f, "p99": %f, "worst": %f, "failures": %d}\n',
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e6, latency.max / 1e6,
    worker:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout))
end
