-- For wrk.  The file named holds lines of a request's body, then of its right
-- reply; the other arguments are headers.  Only those replies are counted.

local threads, requests, right_replies, turn = {}, {}, {}, 0
right, wrong = 0, 0

function setup(thread)
	table.insert(threads, thread)
end

function init(args)
	local headers, lines = {}, io.lines(args[1])
	for i = 2, #args do
		local name, value = args[i]:match("([^:]+): (.*)")
		headers[name] = value
	end
	for body in lines do
		table.insert(requests, wrk.format("POST", nil, headers, body))
		right_replies[lines():gsub("\f", "\n")] = true
	end
end

function request()
	turn = turn % #requests + 1
	return requests[turn]
end

function response(status, headers, body)
	if status == 200 and right_replies[body] then
		right = right + 1
	else
		wrong = wrong + 1
	end
end

function done(summary, latency)
	local errors = summary.errors
	print(string.format(
	    '{"right":%d,"wrong":%d,"seconds":%f,"p99_us":%d}',
	    threads[1]:get("right"),
	    threads[1]:get("wrong") + errors.connect + errors.read +
	    errors.write + errors.timeout,
	    summary.duration / 1e6, latency:percentile(99)))
end
