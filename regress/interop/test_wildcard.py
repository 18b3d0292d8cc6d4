"""Listeners on every address, which only a private network should have."""


def test_a_reload_moves_a_port_between_one_address_and_all(mcpd, db):
    def conf(*addresses):
        return db.conf("trust ::1 as staff\n" + "".join(
            f"listen on {address} port $port tls\n" for address in addresses))

    daemon = mcpd(conf("127.0.0.1"), db.files, tls=True)
    for addresses in (["0.0.0.0"], ["::"], ["::", "0.0.0.0"], ["127.0.0.1"]):
        daemon.write(conf(*addresses))
        daemon.reload()
        assert daemon.rows("SELECT 7") == [[7]]
        if "::" in addresses:
            six = daemon.client(host="::1", source="::1")
            assert six.rows("SELECT 7") == [[7]]
