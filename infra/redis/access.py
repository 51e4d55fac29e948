"""The commands and keys that Decisis uses, and asking Redis whether a login has them."""

from typing import Any

from schemas.jsonio import dumps

Needs = dict[str, str]
"""Commands by key, as it stands after `<namespace>:1:`. The empty key has those that name none."""

OF_WORKERS: Needs = {
    "": "info eval evalsha script|load multi exec select",
    "open": "zadd zrem zcard zrange zrangebyscore",
    "abandoned": "exists sadd srem scard smembers",
    "attempts": "exists hset hdel hmget",
    "redrives": "exists hincrby hdel hmget del",
    "trace:*": "hget hset hdel hvals hgetall persist expire",
    "built": "get set del",
    "built_on": "getset",
    "topic-ids": "hgetall hset",
}
OF_STAFF: Needs = {
    "": f"{OF_WORKERS['']} scan",
    "session:*": "get set del pexpire",
    "link:*": "get set del",
    "job:*": "get set del",
    "replay:*": "get set del",
    "proposal:*": "hget hset hdel hmget del pexpireat",
    "proposals": "zadd zrevrange zremrangebyscore",
}
"""What `serve` and the commands need besides."""
FORGING: Needs = {"session:*": "set", "link:*": "set", "proposal:*": "hset"}

_REFUSED = """
local refused = {}
for _, asked in ipairs(cjson.decode(ARGV[1])) do
  local words = asked[2]
  while true do -- Redis counts the arguments first, and only their number matters
    local fits, allowed = pcall(redis.acl_check_cmd, unpack(words))
    if fits and allowed then break end
    if fits or #words > 5 then table.insert(refused, asked[1]) break end
    table.insert(words, '0')
  end
end
return refused
"""


def refused(redis: Any, namespace: str, needs: Needs) -> list[str]:
    """Those that the login may not run, each with its key. None of them is run. It needs Redis 7."""
    asked = []
    for key, commands in needs.items():
        keys = [f"{namespace}:1:{key}"] if key else []
        for words in (command.upper().split("|") for command in commands.split()):
            asked.append((" ".join(words + keys), words + [each.replace("*", "any") for each in keys]))
    return list(redis.eval(_REFUSED, 0, dumps(asked)))


def rules(namespace: str, needs: Needs) -> str:
    """As `ACL SETUSER` takes them."""
    commands = sorted({command for commands in needs.values() for command in commands.split()})
    return " ".join([*(f"~{namespace}:1:{key}" for key in needs if key), *(f"+{command}" for command in commands)])
