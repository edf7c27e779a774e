"""Hosts that are network namespaces of our own. None has a way out to a real network."""

from support.programs import run


class Host:
    """`enter` is the words that run a command on it. Hosts made `beside` another can be linked."""

    def __init__(self, processes, beside=None):
        making = [*beside.enter, "unshare"] if beside else ["unshare", "--map-root-user"]
        script = "ip link set lo up; echo made; exec sleep 600"
        holder = processes.start([*making, "--net", "sh", "-c", script])
        holder.wait_for("made")
        self.pid = holder.pid
        self.enter = ["nsenter", "--target", self.pid, "--user", "--net", "--preserve-credentials"]

    def ip(self, *lines):
        run([*self.enter, "ip", "-batch", "-"], input="".join(f"{line}\n" for line in lines))

    def nft(self, rules):
        run([*self.enter, "nft", "--file", "-"], input=rules)

    def link(self, address, other, other_address):
        """The addresses share a /30, and `other` sends everything through this host."""
        name = f"to{other.pid}"
        self.ip(f"link add name {name} type veth peer name uplink netns {other.pid}")
        self.ip(f"address add {address}/30 dev {name}", f"link set {name} up")
        other.ip(f"address add {other_address}/30 dev uplink", "link set uplink up")
        other.ip(f"route add default via {address}")
