# A Linux machine for labs, on any system: `vagrant up`, `vagrant ssh`, then
# `sudo hoplab/scripts/hoplab run mh:4,16`.
#
# HOPLAB_BOX names another Debian or Ubuntu box, and HOPLAB_BOX_URL says where to get it. The default
# comes from Ubuntu's own server, because Vagrant's public registry is closing. It is the last box
# that Ubuntu publishes, and is for VirtualBox on x86-64.
box, url = ENV.values_at("HOPLAB_BOX", "HOPLAB_BOX_URL")
if box.nil? && url.nil?
  box = "ubuntu/jammy64"
  url = "https://cloud-images.ubuntu.com/releases/22.04/release/ubuntu-22.04-server-cloudimg-amd64-vagrant.box"
end

Vagrant.configure("2") do |config|
  config.vm.box = box || File.basename(url, ".box")
  config.vm.box_url = url if url
  config.vm.box_check_update = false
  config.vm.hostname = "hoplab"
  config.vm.synced_folder ".", "/vagrant"

  %w[virtualbox parallels libvirt].each do |provider|
    config.vm.provider provider do |machine|
      machine.memory = 4096
      machine.cpus = 2
    end
  end

  # The guest works in a clone of its own, because a folder shared from Windows loses the
  # symbolic links under hoplab/. `vagrant provision` brings the clone up to date.
  config.vm.provision "shell", privileged: false, inline: <<~SHELL
    set -eu
    if [ ! -e /vagrant/.git ]; then
      echo "the Vagrantfile needs a git clone of Hoplab, not an unpacked archive" >&2
      exit 1
    fi
    if ! command -v git >/dev/null; then
      sudo apt-get update -q
      sudo DEBIAN_FRONTEND=noninteractive apt-get install -y -q -o DPkg::Lock::Timeout=600 git
    fi
    if grep -q '^VERSION_CODENAME=jammy' /etc/os-release && ! command -v python3.12 >/dev/null; then
      sudo add-apt-repository -y ppa:deadsnakes/ppa # its own Python is 3.10
      sudo DEBIAN_FRONTEND=noninteractive apt-get install -y -q -o DPkg::Lock::Timeout=600 python3.12-venv
    fi
    git config --global --replace-all safe.directory /vagrant/.git
    if [ -d ~/hoplab ]; then
      git -C ~/hoplab pull --ff-only
    else
      git clone --no-hardlinks /vagrant/.git ~/hoplab
    fi
    sudo ~/hoplab/scripts/hoplab doctor
  SHELL
end
