package topology

import (
	"encoding/binary"
	"fmt"
	"net/netip"
)

// maxPool keeps the addresses of a huge subnet short, and their arithmetic in 64 bits.
const maxPool = 1 << 16

// usable leaves out the subnet's own address and the broadcast address.
func usable(subnet netip.Prefix) (first, last netip.Addr) {
	bytes := subnet.Addr().AsSlice()
	for bit := subnet.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ = netip.AddrFromSlice(bytes)
	return subnet.Addr().Next(), last.Prev()
}

// distance is last - first, but less than maxPool.
func distance(first, last netip.Addr) uint64 {
	from, to := first.As16(), last.As16()
	if [8]byte(from[:8]) != [8]byte(to[:8]) {
		return maxPool - 1
	}
	return min(binary.BigEndian.Uint64(to[8:])-binary.BigEndian.Uint64(from[8:]), maxPool-1)
}

func advance(address netip.Addr, steps uint64) netip.Addr {
	bytes := address.As16()
	binary.BigEndian.PutUint64(bytes[8:], binary.BigEndian.Uint64(bytes[8:])+steps)
	return netip.AddrFrom16(bytes).Unmap()
}

// addressBook hands out addresses. A member's address follows from its name, so
// that it is known offline; where two names collide, the one that has it keeps it.
type addressBook struct {
	given map[string]netip.Addr
	taken map[netip.Addr]bool
	// moved holds the addresses that are not the ones that their names lead to.
	moved map[string]netip.Addr
}

func addressKey(holder, network string) string { return holder + "/" + network }

// newAddressBook reserves the static addresses, and then those in held that still fit their network.
func (m *Model) newAddressBook(held map[string]netip.Addr) *addressBook {
	book := &addressBook{map[string]netip.Addr{}, map[netip.Addr]bool{}, map[string]netip.Addr{}}
	for _, n := range m.networks {
		book.taken[n.gateway] = true
		for name := range m.vms {
			if static := m.staticAddress(name, n); static.IsValid() {
				book.given[addressKey(name, n.Name)], book.taken[static] = static, true
			}
		}
	}
	for key, address := range held {
		if _, static := book.given[key]; !static && !book.taken[address] {
			book.given[key], book.taken[address] = address, true
		}
	}
	return book
}

func (b *addressBook) address(holder string, n *network, static bool) (netip.Addr, error) {
	key, size := addressKey(holder, n.Name), distance(n.first, n.last)+1
	sum := hash(key)
	start := binary.BigEndian.Uint64(sum[:]) % size
	address, has := b.given[key]
	if static {
		return address, nil
	}
	has = has && n.inPool(address)
	for step := uint64(0); !has && step < size; step++ {
		address = advance(n.first, (start+step)%size)
		has = !b.taken[address]
	}
	if !has {
		return address, fmt.Errorf("the network %s has no address left for %s; a rollout needs spare ones", n.Name, holder)
	}
	b.given[key], b.taken[address] = address, true
	if address != advance(n.first, start) {
		b.moved[key] = address
	}
	return address, nil
}

// macAddress is locally administered, and below the fe: that libvirt gives its taps.
func macAddress(parts ...string) string {
	sum := hash(parts...)
	return fmt.Sprintf("52:%02x:%02x:%02x:%02x:%02x", sum[0], sum[1], sum[2], sum[3], sum[4])
}
