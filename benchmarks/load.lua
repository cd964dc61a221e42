-- Posts the body in file 1 to the paths in file 3, in turn, and counts replies that lack the text in file 2.
local function read(path) return io.open(path, "rb"):read("*a") end
local requests, sent, worker = {}, 0, nil
wrong = 0

function setup(thread) worker = thread end

function init(files)
  local body = read(files[1])
  expected = read(files[2])
  for path in io.lines(files[3]) do table.insert(requests, wrk.format("POST", path, nil, body)) end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function response(status, headers, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local failures = {string.format('"wrong": %d', worker:get("wrong"))}
  for kind, count in pairs(summary.errors) do table.insert(failures, string.format('"%s": %d', kind, count)) end
  io.write(string.format('{"rate": %f, "worst": %f, "failures": {%s}}\n',
    summary.requests / summary.duration * 1e6, latency.max / 1e6, table.concat(failures, ", ")))
end
