# Merge into your Nav2 parameters, for a camera launched with namespace:=stereo. Your robot's TF
# tree must hold the left camera's optical frame. docs/robots.md explains the figures.
local_costmap:
  local_costmap:
    ros__parameters:
      # Add stereo_layer to your own list of plugins, before the inflation layer, as in
      # plugins: [voxel_layer, stereo_layer, inflation_layer]
      stereo_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        # The lowest voxels end at 5 cm, so rays that pass over a low thing do not clear it.
        # The camera must lie below the top of the highest, here 1.92 m.
        origin_z: -0.075
        z_resolution: 0.125
        z_voxels: 16
        min_obstacle_height: -0.3
        max_obstacle_height: 2.0
        observation_sources: marks clears
        marks:
          topic: /stereo/obstacles/marks
          data_type: PointCloud2
          marking: true
          clearing: false
          # Marks hold no floor, so none needs cutting off.
          min_obstacle_height: -0.3
          max_obstacle_height: 2.0
          obstacle_max_range: 4.0
          # Seconds, despite its name. Without it a blind camera does not stop the robot.
          expected_update_rate: 0.5
        clears:
          topic: /stereo/obstacles
          data_type: PointCloud2
          marking: false
          clearing: true
          # A point outside these heights casts no ray, and a rising ray ends high up.
          min_obstacle_height: -10.0
          max_obstacle_height: 1000.0
          raytrace_max_range: 5.0
          expected_update_rate: 0.5

collision_monitor:
  ros__parameters:
    # Add stereo to your own list of sources, as in
    # observation_sources: [scan, stereo]
    stereo:
      type: pointcloud
      topic: /stereo/obstacles/marks
      min_height: -0.3
      max_height: 2.0
      source_timeout: 0.5
