-- A Wireshark dissector for Hoplab's probes: wireshark -X lua_script:hoplab.lua FILE

local FIRST_PORT, LAST_PORT = 25400, 25415
local HEADER_BYTES = 18

local probe = Proto("hoplab", "Hoplab probe")
local fields = {
    source = ProtoField.uint16("hoplab.source", "Source host"),
    destination = ProtoField.uint16("hoplab.destination", "Destination host"),
    tag = ProtoField.uint16("hoplab.tag", "First tag"),
    sequence = ProtoField.uint32("hoplab.sequence", "Sequence number"),
    sent_ns = ProtoField.uint64("hoplab.sent_ns", "Sent (ns since 1970)"),
    age_us = ProtoField.double("hoplab.age_us", "Time since it was sent (us)"),
}
probe.fields = fields

function probe.dissector(buffer, packet, tree)
    if buffer:len() < HEADER_BYTES then
        return 0
    end
    local source, destination, tag = buffer(0, 2), buffer(2, 2), buffer(4, 2)
    local sequence, sent = buffer(6, 4), buffer(10, 8)
    local header = tree:add(probe, buffer(0, HEADER_BYTES))
    header:add(fields.source, source)
    header:add(fields.destination, destination)
    header:add(fields.tag, tag)
    header:add(fields.sequence, sequence)
    header:add(fields.sent_ns, sent)
    local age_us = packet.abs_ts * 1e6 - (sent:uint64() / 1000):tonumber()
    header:add(fields.age_us, math.floor(age_us + 0.5)):set_generated()
    packet.cols.protocol = "Hoplab"
    packet.cols.info = string.format(
        "Probe %d > %d tag %d #%d", source:uint(), destination:uint(), tag:uint(), sequence:uint()
    )
    return buffer:len()
end

for port = FIRST_PORT, LAST_PORT do
    DissectorTable.get("udp.port"):add(port, probe)
end
