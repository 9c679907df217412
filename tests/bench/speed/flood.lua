-- wrk's script. Arguments: a file of bodies, a file of tokens, the first number, calls per session.
local forms, tokens, number, per_session = {}, {}, 0, 1

function init(args)
  for line in io.lines(args[1]) do forms[#forms + 1] = line end
  for line in io.lines(args[2]) do tokens[#tokens + 1] = line end
  number, per_session = tonumber(args[3]), tonumber(args[4])
end

function request()
  number = number + 1
  local session = math.floor(number / per_session)
  local body = forms[number % #forms + 1]:gsub("@CALL@", number):gsub("@SESSION@", session)
  local headers = {
    ["Authorization"] = "Bearer " .. tokens[session % #tokens + 1],
    ["Content-Type"] = "application/json",
  }
  return wrk.format("POST", nil, headers, body)
end
