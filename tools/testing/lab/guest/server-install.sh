#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# server-install.sh FAMILY...
#
# Runs natively in a root, for server.py. Installs Weft there as an administrator would, and leaves
# the root as a disk in /tmp/work, with an EFI partition.
set -eu

# Only the families at hand are built.
mkdir /root/weft
cp -r Makefile Kbuild dkms.conf include scripts /root/weft
cp -r --parents drivers/core "${@/#/drivers/}" /root/weft
cp tools/testing/lab/guest/{ktap,server}.sh /root
echo try_sign_modules=true >/etc/dkms/framework.conf.d/sign.conf
WEFT_PROBES=$CCACHE_DIR/probes make -C /root/weft install KVER="$KVER"

mapfile -t early < <(find "/lib/modules/$KVER" -name 'ib_mthca.ko*' -o -name 'ib_qib.ko*' |
	sed 's|.*/||; s|\..*||')
early+=(virtio_pci virtio_blk ext4)
printf '%s\n' "${early[@]}" >/etc/initramfs-tools/modules
# BusyBox's modprobe lacks an option that rdma-core's rule for ib_qib uses.
printf '%s\n' MODULES=list BUSYBOX=n >/etc/initramfs-tools/conf.d/server
mkinitramfs -o /boot/initramfs-tools.img "$KVER"
dracut --no-hostonly --drivers "${early[*]}" --force-drivers "${early[*]}" /boot/dracut.img "$KVER"

cat >/etc/systemd/system/step.service <<'END'
[Unit]
After=multi-user.target
SuccessAction=poweroff
FailureAction=poweroff

[Service]
Type=oneshot
WorkingDirectory=/root
ExecStart=/root/server.sh
StandardOutput=file:/dev/ttyS1

[Install]
WantedBy=graphical.target
END
systemctl enable step.service
systemctl mask opensm.service getty.target timers.target
systemd-machine-id-setup
echo server >/etc/hostname

cd /tmp/work
echo "$KVER" >kernel
mkdir -p esp/EFI/{BOOT,debian} /tmp/root
cp /usr/lib/shim/shimx64.efi.signed esp/EFI/BOOT/BOOTX64.EFI
cp /usr/lib/shim/mmx64.efi.signed esp/EFI/BOOT/mmx64.efi
cp /usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed esp/EFI/BOOT/grubx64.efi
# Unlike /, this has nothing mounted below it.
mount --bind / /tmp/root
mke2fs -q -t ext4 -d /tmp/root disk 4G
