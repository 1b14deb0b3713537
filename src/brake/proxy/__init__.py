"""The path of one call.

`call` shows its six phases on one screen: `identify`, `price`, `admit`, then `relay` to forward and to meter,
and `endings` to settle. A call comes in through `ingress`, and leaves through `upstream`.
"""
