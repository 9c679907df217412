-- wrk's script. Arguments: files of bodies and of tokens, then the numbers that calls.py explains.
local forms, tokens, number, sessions, per_session = {}, {}, 0, 1, 1

function init(args)
  for line in io.lines(args[1]) do forms[#forms + 1] = line end
  for line in io.lines(args[2]) do tokens[#tokens + 1] = line end
  number, sessions, per_session = tonumber(args[3]), tonumber(args[4]), tonumber(args[5])
end

function request()
  number = number + 1
  local session = math.floor(number / (sessions * per_session)) * sessions + number % sessions
  local body = forms[number % #forms + 1]:gsub("@CALL@", number):gsub("@SESSION@", session)
  local headers = {
    ["Authorization"] = "Bearer " .. tokens[session % #tokens + 1],
    ["Content-Type"] = "application/json",
  }
  return wrk.format("POST", nil, headers, body)
end
