/* The OpenFlow pipeline of all switches of a lab, run by tc where a frame enters a port.
 *
 * The agent links a switch's tables and groups into an image, a graph of steps (linker.py), and
 * this program walks it. Steps change a copy of the headers, which is written to the frame only
 * when it is sent. So a group's bucket cannot change what the actions after it see.
 *
 * The few declarations that it needs of Linux stand here, so that it compiles without headers.
 */

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

struct __sk_buff {
    u32 len, unused[4], vlan_present, vlan_tci, vlan_proto, unused2[2], ifindex, unused3[31];
    u64 sk;
    u32 gso_size;
};

static void *(*map_lookup)(void *map, const void *key) = (void *)1;
static long (*store_bytes)(void *skb, u32 at, const void *from, u32 size, u64 flags) = (void *)9;
static long (*l3_csum_replace)(void *skb, u32 at, u64 old, u64 new, u64 size) = (void *)10;
static long (*l4_csum_replace)(void *skb, u32 at, u64 old, u64 new, u64 flags) = (void *)11;
static long (*clone_redirect)(void *skb, u32 ifindex, u64 flags) = (void *)13;
static long (*vlan_push)(void *skb, u16 tpid, u16 tci) = (void *)18;
static long (*vlan_pop)(void *skb) = (void *)19;
static long (*redirect)(u32 ifindex, u64 flags) = (void *)23;
static long (*load_bytes)(const void *skb, u32 at, void *to, u32 size) = (void *)26;
static long (*loop)(u32 times, void *body, void *argument, u64 flags) = (void *)181;

enum { ARRAY = 2, PERCPU_ARRAY = 6, ARRAY_OF_MAPS = 12, MMAPABLE = 1 << 10 };
enum { PSEUDO_HEADER = 0x10, KEEP_ZERO = 0x20 };
enum { DROPPED = 2, CONSUMED = 4 };
enum { GO_ON, STOP };
enum { TCP = 6, UDP = 17 };

#define INLINE static inline __attribute__((always_inline))
#define SECTION(name) __attribute__((section(name), used))
#define MAP(kind, size, entries, flags) \
    int (*type)[kind], (*key_size)[4], (*value_size)[size], (*max_entries)[entries], \
        (*map_flags)[flags]
#define swap(number) __builtin_bswap16(number) /* to and from network order */

#define SEGMENT_BYTES (1 << 22)
#define MAX_SEGMENTS 1024
#define MAX_STEPS (1 << 18)
#define MAX_CALLS 8
#define START 16             /* where an image begins to run; at 0 it has a RETURN */
#define PRESENT swap(0x1000) /* stands in a tag's DEI bit, as in OpenFlow's VLAN ids */

/* All in network order. Rules match and set the first four words, as parsing.py lays them out. */
struct headers {
    union {
        struct {
            u16 in_port, tci;
            u32 ip_dst, ip_src;
            u16 eth_type;
            u8 ip_proto, ip_tos;
            u32 macs[3], l4_ports;
        };
        u64 words[4];
    };
    u16 tpid, inner_tci, inner_tpid;
};

/* A step goes on to `next`, unless it says otherwise. */
enum operation {
    RETURN,    /* to the last CALL, with the headers as they were then; or end */
    CALL,      /* run `a` first */
    JUMP,      /* nothing else */
    MATCH,     /* to `a` if the masked headers are below `value`, to `b` if above */
    SELECT,    /* to one of the `a` JUMPs from `next` on, by the flow's hash */
    IF_LIVE,   /* to `b` if the interface `a` is down */
    COUNT,     /* add the frame to `packets` and `bytes` */
    SET,       /* give the masked headers `value` */
    PUSH_VLAN, /* with the EtherType `a`; a third tag ends the walk */
    POP_VLAN,
    OUTPUT,    /* send by the interface `a`, unless its port `b` is the input port */
    TURN_BACK, /* the same, but only if it is */
};

struct step {
    u32 operation, next, a, b;
    union {
        struct { u64 mask[4], value[4]; };
        struct { u64 packets, bytes; };
    };
};

struct port {
    u32 node;
    u16 number, live;
};

/* A frame's walk. It is too large for the stack. */
struct walk {
    struct headers now, written;
    struct { struct headers headers; u32 next; } calls[MAX_CALLS];
    u32 image, at, depth, length;
    u32 l4_checksum; /* its distance from the IP header, or 0 */
    u32 output;      /* the interface for which the frame is written, and not yet sent */
};

struct { MAP(ARRAY, sizeof(struct port), 1, MMAPABLE); } ports SECTION(".maps"); /* by ifindex */
struct { MAP(ARRAY, 8, 1, MMAPABLE); } images SECTION(".maps"); /* addresses, by switch */
struct { MAP(PERCPU_ARRAY, sizeof(struct walk), 1, 0); } walks SECTION(".maps");
struct segment { MAP(ARRAY, SEGMENT_BYTES, 1, MMAPABLE); };
struct {
    MAP(ARRAY_OF_MAPS, 4, MAX_SEGMENTS, 0);
    struct segment *values[];
} segments SECTION(".maps"); /* the memory of the images, which grows with them */

struct context {
    struct __sk_buff *skb;
    struct walk *walk;
    u8 *segment;
};

INLINE void *element(void *map, u32 index) { return map_lookup(map, &index); }

INLINE u32 ip_offset(const struct headers *h) { return h->inner_tpid ? 18 : 14; }

/* The kernel has taken the outer VLAN tag out of the frame already. */
INLINE void read_headers(struct __sk_buff *skb, struct walk *walk, u16 in_port)
{
    struct headers *h = &walk->now;
    struct { u8 length, tos; u16 size, id, fragment; u8 ttl, proto; u16 sum; u32 src, dst; } ip;

    *h = (struct headers){.in_port = in_port};
    load_bytes(skb, 0, h->macs, 12);
    load_bytes(skb, 12, &h->eth_type, 2);
    if (skb->vlan_present) {
        h->tpid = skb->vlan_proto;
        h->tci = swap(skb->vlan_tci) | PRESENT;
        if (h->eth_type == swap(0x8100) || h->eth_type == swap(0x88a8)) {
            h->inner_tpid = h->eth_type;
            load_bytes(skb, 14, &h->inner_tci, 2);
            load_bytes(skb, 16, &h->eth_type, 2);
            h->inner_tci |= PRESENT;
        }
    }
    walk->l4_checksum = 0;
    if (h->eth_type != swap(0x0800) || load_bytes(skb, ip_offset(h), &ip, sizeof ip))
        return;
    h->ip_src = ip.src, h->ip_dst = ip.dst, h->ip_proto = ip.proto, h->ip_tos = ip.tos;
    if ((ip.proto != TCP && ip.proto != UDP) || ip.fragment & swap(0x1fff))
        return;
    u32 l4 = (ip.length & 15) * 4;
    walk->l4_checksum = l4 + (ip.proto == TCP ? 16 : 6);
    if (!(ip.fragment & swap(0x2000))) /* all fragments of a packet must go the same way */
        load_bytes(skb, ip_offset(h) + l4, &h->l4_ports, 4);
}

INLINE long write_address(struct __sk_buff *skb, struct walk *walk, u32 at, u32 old, u32 new)
{
    u32 ip = ip_offset(&walk->now);
    u64 flags = 4 | PSEUDO_HEADER | (walk->now.ip_proto == UDP ? KEEP_ZERO : 0);

    if (old == new || walk->now.eth_type != swap(0x0800))
        return 0;
    return (walk->l4_checksum && l4_csum_replace(skb, ip + walk->l4_checksum, old, new, flags))
        || l3_csum_replace(skb, ip + 10, old, new, 4) || store_bytes(skb, ip + at, &new, 4, 0);
}

/* Bring the frame up to date. Returns 0 if that worked. */
INLINE long write_headers(struct __sk_buff *skb, struct walk *walk)
{
    struct headers *old = &walk->written, *new = &walk->now;

    if (old->tci != new->tci || old->tpid != new->tpid || old->inner_tci != new->inner_tci
        || old->inner_tpid != new->inner_tpid) {
        if ((old->tpid && vlan_pop(skb)) || (old->inner_tpid && vlan_pop(skb))
            || (new->inner_tpid && vlan_push(skb, new->inner_tpid, swap(new->inner_tci ^ PRESENT)))
            || (new->tpid && vlan_push(skb, new->tpid, swap(new->tci ^ PRESENT))))
            return -1;
    }
    if ((old->words[2] != new->words[2] || old->macs[2] != new->macs[2])
        && store_bytes(skb, 0, new->macs, 12, 0))
        return -1;
    if (write_address(skb, walk, 12, old->ip_src, new->ip_src)
        || write_address(skb, walk, 16, old->ip_dst, new->ip_dst))
        return -1;
    *old = *new;
    return 0;
}

/* The same in every switch, as Open vSwitch's is, which the controller's groups allow for. */
INLINE u32 flow_hash(const struct headers *h)
{
    u64 parts[] = {(u64)h->ip_src << 32 | h->ip_dst, h->words[2], h->words[3], h->ip_proto};
    u64 hash = 0;

    for (int i = 0; i < 4; i++) {
        hash = (hash ^ parts[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

INLINE u32 match(const struct headers *h, const struct step *step)
{
    for (int i = 0; i < 4; i++) {
        u64 word = h->words[i] & step->mask[i];
        if (word != step->value[i])
            return word < step->value[i] ? step->a : step->b;
    }
    return step->next;
}

static long take_step(u32 count, struct context *context)
{
    struct walk *walk = context->walk;
    struct headers *h = &walk->now;
    u64 at = (walk->image + walk->at) & (SEGMENT_BYTES - 16), depth = walk->depth;

    if (at > SEGMENT_BYTES - sizeof(struct step))
        return STOP;
    struct step *step = (struct step *)(context->segment + at);
    walk->at = step->next;
    switch (step->operation) {
    case MATCH:
        walk->at = match(h, step);
        break;
    case COUNT:
        __sync_fetch_and_add(&step->packets, 1);
        __sync_fetch_and_add(&step->bytes, walk->length);
        break;
    case RETURN:
        if (--depth >= MAX_CALLS)
            return STOP;
        *h = walk->calls[depth].headers;
        walk->at = walk->calls[depth].next;
        walk->depth = depth;
        break;
    case CALL:
        if (depth >= MAX_CALLS)
            return STOP;
        walk->calls[depth].headers = *h;
        walk->calls[depth].next = step->next;
        walk->depth = depth + 1;
        walk->at = step->a;
        break;
    case SELECT:
        walk->at += 16 * (flow_hash(h) % step->a);
        break;
    case IF_LIVE: {
        struct port *port = element(&ports, step->a);
        if (!port || !port->live)
            walk->at = step->b;
        break;
    }
    case SET:
        for (int i = 0; i < 4; i++)
            h->words[i] = (h->words[i] & ~step->mask[i]) | step->value[i];
        if (!h->tpid)
            h->tci = 0;
        break;
    case PUSH_VLAN:
        if (h->inner_tpid)
            return STOP;
        h->inner_tci = h->tci, h->inner_tpid = h->tpid;
        h->tci = PRESENT, h->tpid = swap(step->a);
        break;
    case POP_VLAN:
        h->tci = h->inner_tci, h->tpid = h->inner_tpid;
        h->inner_tci = h->inner_tpid = 0;
        break;
    case OUTPUT:
    case TURN_BACK:
        if ((swap(h->in_port) == step->b) != (step->operation == TURN_BACK))
            break;
        if (walk->output)
            clone_redirect(context->skb, walk->output, 0);
        walk->output = write_headers(context->skb, walk) ? 0 : step->a;
        return walk->output ? GO_ON : STOP;
    }
    return GO_ON;
}

SECTION("tc") int hoplab_switch(struct __sk_buff *skb)
{
    struct port *port = element(&ports, skb->ifindex);
    struct walk *walk = element(&walks, 0);
    if (!port || !walk)
        return DROPPED;

    volatile u32 *current = element(&images, port->node);
    u32 image = current ? *current : 0; /* read once: a frame meets the old rules or the new */
    void *segment = element(&segments, image / SEGMENT_BYTES);
    struct context context = {skb, walk, segment ? element(segment, 0) : 0};
    if (!image || !context.segment)
        return DROPPED;

    read_headers(skb, walk, swap(port->number));
    walk->written = walk->now;
    walk->image = image, walk->at = START, walk->depth = walk->output = 0;
    walk->length = skb->len + (skb->vlan_present ? 4 : 0);
    loop(MAX_STEPS, take_step, &context, 0);
    if (!walk->output)
        return DROPPED;

    /* A host's frame stays charged to its socket, so a queue further on would block the sender
     * and never overflow. A clone is free of it. Hosts make 64 KB bundles only without queues. */
    if (skb->sk && !skb->gso_size) {
        clone_redirect(skb, walk->output, 0);
        return CONSUMED;
    }
    return redirect(walk->output, 0);
}
