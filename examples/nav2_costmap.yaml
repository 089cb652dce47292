# Merge into your Nav2 parameters. Your robot's TF tree must hold the left camera's optical frame.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [stereo_layer, inflation_layer]
      stereo_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        z_resolution: 0.125
        z_voxels: 16
        observation_sources: marks clears
        marks:
          topic: /obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          # Above the floor, which is in the cloud too.
          min_obstacle_height: 0.1
          max_obstacle_height: 2.0
          obstacle_max_range: 4.0
        # The floor's points show that the space before them is free, so they are let in here.
        clears:
          topic: /obstacles
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.3
          max_obstacle_height: 2.0
          raytrace_max_range: 5.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
