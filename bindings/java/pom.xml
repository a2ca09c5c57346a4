<?xml version="1.0" encoding="UTF-8"?>
<!-- `make java` runs this, after CMake has built the native libraries into build/java/native. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cloister</groupId>
  <artifactId>cloister</artifactId>
  <version>0.1.0</version>
  <name>Cloister for Java</name>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2000-01-01T00:00:00Z</project.build.outputTimestamp>
    <cloister.build>${project.basedir}/../../build</cloister.build>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>5.14.4</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${cloister.build}/java/target</directory>
    <finalName>cloister</finalName>
    <resources>
      <resource>
        <directory>${cloister.build}/java/native</directory>
        <targetPath>cloister/linux-amd64</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.2</version>
        <configuration>
          <argLine>-Xcheck:jni -XX:TieredStopAtLevel=1</argLine>
          <systemPropertyVariables>
            <cloister.build>${cloister.build}</cloister.build>
          </systemPropertyVariables>
          <environmentVariables>
            <XDG_CONFIG_HOME>${project.build.directory}/config</XDG_CONFIG_HOME>
            <XDG_STATE_HOME>${project.build.directory}/state</XDG_STATE_HOME>
          </environmentVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>cloister</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <version>3.1.3</version>
      </plugin>
    </plugins>
  </build>
</project>
