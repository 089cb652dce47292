<?xml version="1.0" encoding="UTF-8"?>
<!--
Fast DDS's default shared-memory segment, 512 KB, is smaller than one image, so large messages
stall or are lost. This adds a 64 MB one, which our nodes shrink where /dev/shm is short of space.
It names no network transport, so it leaves the discovery range as ROS sets it.

A restarted camera often learns of a running node only from the node's next announcement, which by
default is up to 3 s away. This makes one every 0.3 s.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="sav_ros" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>300000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
