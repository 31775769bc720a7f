"""Key pairs by id, which moto ignores."""

from emulator.core.base import Json
from emulator.core.dispatch import Call, handles


@handles("ec2", "DeleteKeyPair")
def delete_key_pair(call: Call) -> Json:
    pairs = call.region.ec2.key_pairs
    by_id = {pair.id: name for name, pair in pairs.items()}
    # EC2 answers the same whether or not there was one.
    pairs.pop(call.params.get("KeyName") or by_id.get(call.params.get("KeyPairId")), None)
    return {"Return": True}
