#!/bin/busybox sh
# The guest's first process. When it ends, so does QEMU.
set -e
[ $$ = 1 ] || { echo 'This runs only as the init of the node lab.' >&2; exit 1; }
export PATH=/bin
/bin/busybox mkdir -p /proc /sys /dev /run /tmp /var/log /etc/kubelet/static
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /run
mount -t cgroup2 -o nsdelegate,memory_recursiveprot cgroup2 /sys/fs/cgroup
mount --make-rshared /
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/0 /dev/stdin

for module in overlay failover net_failover virtio_net; do insmod /modules/$module.ko; done
hostname lab
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2

containerd >/var/log/containerd 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
ctr -n k8s.io images import /image.tar
kubelet --config /etc/kubelet/config.yaml --config-dir /etc/kubelet/conf.d --kubeconfig /etc/kubelet/kubeconfig \
  --node-ip 10.0.2.15 >/var/log/kubelet 2>&1 &

# The host's commands arrive on the virtio port.
sh <>"$(echo /dev/vport*)" >&0 2>&0
